mod desk {
    #[derive(aad::Inputs)]
    pub struct Market {
        pub spot: f64,
        margin: f64,
    }
}

fn read(greeks: &aad::Greeks<desk::Market>) -> f64 {
    greeks.spot.mean + greeks.margin.mean
}

fn main() {}
