//! Markets of every kind of field, and the twins of structs and enums.

mod layout;
