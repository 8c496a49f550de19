//! An op whose values come from a service, which is asked once for each block of paths. Here the service is a
//! thread of this program, on loopback.
//!
//!     cargo run --release --example op_service

use std::error::Error;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener};

use aad::ops::Batch;
use aad::prelude::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

/// The body is a local approximation. It serves sync runs, and gives the slope in all of them.
#[custom_op(async_batch = ask_for_margins)]
fn margin(exposure: f64, #[attr] _port: u16) -> f64 {
    0.1 * exposure.abs()
}

async fn ask_for_margins(exposure: Batch<'_, f64>, port: u16, out: &mut [f64]) -> io::Result<()> {
    let question: Vec<u8> = (0..out.len()).flat_map(|path| exposure.get(path).to_le_bytes()).collect();
    let mut stream = tokio::net::TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    stream.write_all(&question).await?;
    stream.shutdown().await?;
    for margin in out {
        *margin = stream.read_f64_le().await?;
    }
    Ok(())
}

/// The service charges a flat fee too.
fn serve(listener: &TcpListener) -> io::Result<()> {
    loop {
        let (mut stream, mut question) = (listener.accept()?.0, Vec::new());
        stream.read_to_end(&mut question)?;
        let exposures = question.as_chunks().0.iter().copied().map(f64::from_le_bytes);
        stream
            .write_all(&exposures.flat_map(|x| (0.25 + 0.1 * x.abs()).to_le_bytes()).collect::<Vec<u8>>())?;
    }
}

#[derive(Inputs)]
struct Position {
    mean: f64,
    spread: f64,
    port: u16,
}

#[payoff]
fn expected_margin(m: &Position, rng: &mut Rng) -> f64 {
    margin(m.mean + m.spread * rng.normal(), m.port)
}

fn main() -> Result<(), Box<dyn Error>> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let position = Position { mean: 5.0, spread: 20.0, port: listener.local_addr()?.port() };
    std::thread::spawn(move || serve(&listener));

    let (pricer, run) = (Pricer::new(expected_margin::PAYOFF, &position)?, Run::paths(20_000));
    println!("from the body:\n{}\n", pricer.run(&position, run.clone())?);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    println!("from the service:\n{}", runtime.block_on(pricer.run_async(&position, run))?);
    Ok(())
}
