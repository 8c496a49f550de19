//! An op that no code refers to must survive the linker. `.ci/release` runs this under fat LTO too.

use aad_downstream as _;

#[test]
fn another_crates_op_is_found_by_its_name_alone() -> Result<(), greeks::Error> {
    let distance = greeks::registry::unary("distance")?;
    assert_eq!(format!("{:?}", distance.apply(3.0)), "5.0");
    assert_eq!(format!("{:?}", greeks::registry::unary("relu")?.apply(3.0)), "3.0");
    Ok(())
}
