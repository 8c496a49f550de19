//! Async rules, against a server on loopback and with no runtime at all.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Sender, channel};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use aad::ErrorKind;
use aad::ops::Batch;
use aad::prelude::*;
use aad::registry;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{One, applied, assert_close, assert_fails};

/// What the service adds to each square, so that a test can tell its answers from the body's.
const MARK: f64 = 1000.0;

/// Answers each connection's reals with their marked squares, and hangs up on a negative one. It reports the
/// size of each question.
fn serve(sizes: Sender<usize>) -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let mut bytes = Vec::new();
            stream.read_to_end(&mut bytes).unwrap();
            sizes.send(bytes.len() / 8).unwrap();
            let reals = bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).take_while(|&x| x >= 0.0);
            stream.write_all(&reals.flat_map(|x| (x * x + MARK).to_le_bytes()).collect::<Vec<u8>>()).unwrap();
        }
    });
    port
}

async fn ask(x: Batch<'_, f64>, port: u16, out: &mut [f64]) -> io::Result<()> {
    let mut stream = tokio::net::TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    stream.write_all(&(0..out.len()).flat_map(|path| x.get(path).to_le_bytes()).collect::<Vec<u8>>()).await?;
    stream.shutdown().await?;
    for out in out {
        *out = stream.read_f64_le().await?;
    }
    Ok(())
}

#[custom_op(async_batch = ask)]
fn quoted(x: f64, #[attr] port: u16) -> f64 {
    let _ = port;
    x * x
}

#[custom_op(async_pullback = ask_pullback, async_pushforward = ask_pushforward)]
fn sloped(x: f64, #[attr] port: u16) -> f64 {
    let _ = port;
    x
}

async fn ask_pullback(
    x: Batch<'_, f64>,
    port: u16,
    _output: Batch<'_, f64>,
    seed: Batch<'_, f64>,
    adjoint: &mut [f64],
) -> io::Result<()> {
    ask(x, port, adjoint).await?;
    adjoint.iter_mut().enumerate().for_each(|(path, adjoint)| *adjoint *= seed.get(path));
    Ok(())
}

async fn ask_pushforward(
    x: Batch<'_, f64>,
    port: u16,
    tangent: Batch<'_, f64>,
    out: &mut [f64],
    slope: &mut [f64],
) -> io::Result<()> {
    out.iter_mut().enumerate().for_each(|(path, out)| *out = x.get(path));
    ask_pullback(x, port, x, tangent, slope).await?;
    slope.iter_mut().for_each(|slope| *slope = -*slope);
    Ok(())
}

#[derive(Inputs, Clone)]
struct Service {
    x: f64,
    port: u16,
}

#[payoff]
fn quote(m: &Service, rng: &mut Rng) -> f64 {
    quoted(m.x * rng.uniform(), m.port)
}

#[payoff]
fn slope(m: &Service, rng: &mut Rng) -> f64 {
    sloped(m.x * rng.normal(), m.port) + sloped(m.x, m.port)
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap()
}

#[test]
fn a_service_is_asked_once_for_each_block_and_never_by_a_sync_run() {
    let (sender, sizes) = channel();
    let (market, run) = (Service { x: 3.0, port: serve(sender) }, Run::paths(1024));
    let pricer = Pricer::new(quote::PAYOFF, &market).unwrap();
    let sync = pricer.run(&market, run.clone()).unwrap();
    assert_eq!(sizes.try_iter().count(), 0);

    // Spawning needs the future to be `Send`.
    let runtime = runtime();
    let risk = runtime
        .block_on(runtime.spawn(async move { pricer.run_async(&market, run).await }))
        .unwrap()
        .unwrap();
    assert_close(
        &[risk.value.mean, risk.greeks.x.mean],
        &[sync.value.mean + MARK, sync.greeks.x.mean],
        1e-12,
    );
    let sizes: Vec<usize> = sizes.try_iter().collect();
    assert!(sizes.iter().sum::<usize>() == 1024 && sizes.iter().all(|&size| size >= 32), "{sizes:?}");
}

#[test]
fn each_mode_awaits_its_own_rule() {
    let (sender, _sizes) = channel();
    let market = Service { x: 3.0, port: serve(sender) };
    let pricer = Pricer::new(slope::PAYOFF, &market).unwrap();
    assert_eq!(pricer.run(&market, crate::ones()).unwrap().greeks.x.mean, 2.0);
    let risk = runtime().block_on(pricer.run_async(&market, crate::ones())).unwrap();
    let forward =
        runtime().block_on(pricer.forward().unwrap().run_async(&market, &[1.0], crate::ones())).unwrap();
    assert_eq!((risk.value.mean, risk.greeks.x.mean, forward[0].derivative.mean), (6.0, 2018.0, -2018.0));
}

#[test]
fn a_failing_rule_fails_the_run_and_is_not_asked_again() {
    let (sender, sizes) = channel();
    let market = Service { x: -3.0, port: serve(sender) };
    let pricer = Pricer::new(quote::PAYOFF, &market).unwrap();
    let error = assert_fails(
        runtime().block_on(pricer.run_async(&market, Run::paths(100_000))),
        &["async rule for `quoted` failed"],
    );
    assert_eq!((error.kind(), sizes.try_iter().count()), (ErrorKind::RuleFailed, 1));
    runtime().block_on(pricer.run_async(&Service { x: 3.0, ..market }, Run::paths(10))).unwrap();
}

struct Notify(Sender<()>);

impl Wake for Notify {
    fn wake(self: Arc<Self>) {
        _ = self.0.send(());
    }
}

/// The least executor there is. It gives up once `is_cancelled` says so.
fn poll_until<T>(future: impl Future<Output = T>, is_cancelled: impl Fn() -> bool) -> Option<T> {
    let (sender, woken) = channel();
    let (mut future, waker) = (pin!(future), Waker::from(Arc::new(Notify(sender))));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return Some(value),
            Poll::Pending if is_cancelled() => return None,
            Poll::Pending => woken.recv_timeout(Duration::from_secs(60)).unwrap(),
        }
    }
}

fn run_bare(name: &str, run: Run, is_cancelled: impl Fn() -> bool) -> Option<Result<Risk<One>, aad::Error>> {
    let market = One { x: 2.0, op: registry::unary(name).unwrap() };
    poll_until(Pricer::new(applied::PAYOFF, &market).unwrap().run_async(&market, run), is_cancelled)
}

#[test]
fn any_executor_will_do_and_the_sync_rule_serves_where_there_is_no_async_one() {
    registry::define("awaited", 1, |x| x[0])
        .pullback(|_, output, seed| vec![seed * output])
        .async_batch(|x| async move { Ok::<_, String>(vec![5.0; x[0].len()]) })
        .register()
        .unwrap();
    let risk = run_bare("awaited", crate::ones(), || false).unwrap().unwrap();
    assert_eq!((risk.value.mean, risk.greeks.x.mean), (5.0, 5.0));
    assert_eq!(run_bare("awaited", Run::paths(5000).threads(3), || false).unwrap().unwrap().value.mean, 5.0);
}

#[test]
fn a_rule_that_panics_or_miscounts_is_an_error() {
    let panics = |x: Vec<Vec<f64>>| async move { if x.is_empty() { Err("") } else { panic!("no quotes") } };
    registry::define("panics", 1, |x| x[0]).async_batch(panics).register().unwrap();
    assert_fails(run_bare("panics", Run::paths(8), || false).unwrap(), &["`panics` panicked: no quotes"]);
    registry::define("short", 1, |x| x[0])
        .async_batch(|_| async { Ok::<_, String>(Vec::new()) })
        .register()
        .unwrap();
    assert_fails(run_bare("short", Run::paths(8), || false).unwrap(), &["`short` must give 1 rows"]);
}

#[test]
fn dropping_the_run_drops_the_rule_in_flight() {
    static STARTED: AtomicUsize = AtomicUsize::new(0);
    let held = Arc::new(());
    let witness = Arc::downgrade(&held);
    let never = move |_| {
        let held = witness.upgrade();
        async move {
            let _held = held;
            STARTED.fetch_add(1, SeqCst);
            std::future::pending::<Result<Vec<f64>, String>>().await
        }
    };
    registry::define("never", 1, |x| x[0]).async_batch(never).register().unwrap();
    assert!(
        run_bare("never", Run::paths(1 << 40), || STARTED.load(SeqCst) == 1 && Arc::strong_count(&held) == 2)
            .is_none()
    );
    assert_eq!((Arc::strong_count(&held), STARTED.load(SeqCst)), (1, 1));
}
