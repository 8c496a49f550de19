//! The two sides of the diff in docs/from-rand.md.

/// Declares a module with the program in a file, and the price that it gives on its own generator.
macro_rules! program {
    ($name:ident, $file:literal) => {
        mod $name {
            include!($file);

            pub const TEXT: &str = include_str!($file);

            pub fn own_price() -> f64 {
                main().unwrap();
                Asian { spot: 100.0, strike: 90.0, vol: 0.3, rate: 0.01, fixings: 4 }.price(100).unwrap()
            }
        }
    };
}

program!(before, "before.rs");
program!(after, "after.rs");

#[test]
fn the_page_is_the_difference_between_two_programs_that_give_one_price() {
    let page = include_str!("../../../../docs/from-rand.md");
    let diff = page.lines().skip_while(|line| *line != "```diff").skip(1).take_while(|line| *line != "```");
    for (text, left_out) in [(before::TEXT, '+'), (after::TEXT, '-')] {
        let side = diff.clone().filter(|line| !line.starts_with(left_out));
        let side: Vec<&str> = side.map(|line| line.get(1..).unwrap_or_default()).collect();
        assert_eq!(side, text.lines().collect::<Vec<_>>());
    }
    assert_eq!(before::own_price(), after::own_price());
}
