//! Async rules, against a server on loopback and with no runtime at all.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{Sender, channel};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use aad::ops::Batch;
use aad::prelude::*;
use aad::{ErrorKind, Real, registry};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{One, applied, assert_close, assert_fails};

/// What the service adds to each square, so that a test can tell its answers from the body's.
const MARK: f64 = 1000.0;

/// Answers each connection's reals with their marked squares, and hangs up on a negative one. It reports the
/// size of each request.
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

/// A minimal executor. It gives up once `is_cancelled` says so.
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

fn block_on<T>(future: impl Future<Output = T>) -> T {
    poll_until(future, || false).unwrap()
}

#[test]
fn later_async_runs_do_not_record_again() {
    static RECORDINGS: AtomicUsize = AtomicUsize::new(0);
    let body = |x: &[Real]| {
        RECORDINGS.fetch_add(1, SeqCst);
        3.0 * x[0]
    };
    let marked = |x: Vec<Vec<f64>>| async move { Ok::<_, String>(x[0].iter().map(|x| x + MARK).collect()) };
    registry::define("counted", 1, body).async_batch(marked).register().unwrap();
    let at = |x| One { x, op: registry::unary("counted").unwrap() };
    let pricer = Pricer::new(applied::PAYOFF, &at(1.0)).unwrap();
    let forward = pricer.forward().unwrap();

    RECORDINGS.store(0, SeqCst);
    for (x, threads) in [(2.0, 1), (5.0, 3), (7.0, 1)] {
        let run = Run::draws(&Draws::new(&[1.0; 1000], 1).unwrap()).threads(threads);
        let risk = block_on(pricer.run_async(&at(x), run.clone())).unwrap();
        let along = block_on(forward.run_async(&at(x), &[2.0], run)).unwrap();
        assert_eq!((risk.value.mean, risk.greeks.x.mean, along[0].derivative.mean), (x + MARK, 3.0, 6.0));
    }
    assert_eq!(RECORDINGS.load(SeqCst), 1);
}

#[test]
fn overlapping_runs_of_one_pricer_fail_and_are_dropped_alone() {
    static IS_STALLED: AtomicBool = AtomicBool::new(false);
    let rule = |x: Vec<Vec<f64>>| async move {
        if x[0][0] == 0.0 {
            IS_STALLED.store(true, SeqCst);
            std::future::pending::<()>().await;
        }
        if x[0][0] < 0.0 { Err("no quote") } else { Ok(x[0].iter().map(|x| x + MARK).collect()) }
    };
    registry::define("shared", 1, |x| x[0]).async_batch(rule).register().unwrap();
    let at = |x| One { x, op: registry::unary("shared").unwrap() };
    let pricer = Pricer::new(applied::PAYOFF, &at(1.0)).unwrap();
    let value = |x| block_on(pricer.run_async(&at(x), crate::ones())).map(|risk| risk.value.mean);
    assert_eq!(value(1.0).unwrap(), 1.0 + MARK);

    let stalling = at(0.0);
    let mut stalled = Box::pin(pricer.run_async(&stalling, crate::ones()));
    assert!(poll_until(&mut stalled, || IS_STALLED.load(SeqCst)).is_none());
    assert_eq!(value(2.0).unwrap(), 2.0 + MARK);
    assert_fails(value(-1.0), &["`shared` failed: no quote"]);
    assert_eq!(value(3.0).unwrap(), 3.0 + MARK);
    assert!(poll_until(&mut stalled, || true).is_none());
    drop(stalled);
    assert_eq!(value(4.0).unwrap(), 4.0 + MARK);
}

#[payoff]
fn digital(m: &One, rng: &mut Rng) -> f64 {
    if m.op.apply(m.x + rng.normal()) > 0.0 { 1.0 } else { 0.0 }
}

#[test]
fn a_rule_that_fails_during_the_search_for_jumps_leaves_no_trace() {
    static IS_DOWN: AtomicBool = AtomicBool::new(true);
    let rule =
        |x: Vec<Vec<f64>>| async move { if IS_DOWN.load(SeqCst) { Err("down") } else { Ok(x[0].clone()) } };
    registry::define("flaky", 1, |x| x[0]).async_batch(rule).register().unwrap();
    let market = One { x: 0.0, op: registry::unary("flaky").unwrap() };
    let mut pricer = Pricer::builder(digital::PAYOFF).smooth_jumps().build(&market).unwrap();
    let delta = |pricer: &Pricer<One>| {
        block_on(pricer.run_async(&market, Run::paths(4096))).map(|risk| risk.greeks.x.mean)
    };
    assert_fails(delta(&pricer), &["`flaky` failed: down"]);

    IS_DOWN.store(false, SeqCst);
    let wide = delta(&pricer).unwrap();
    // The exact delta is the normal density at 0, and the tolerance is a few standard errors.
    assert_close(&[wide], &[0.399], 0.1);
    // The kept model takes the widths that are pinned at the time of each run.
    pricer.pin_widths(&pricer.widths(&market).unwrap().halved()).unwrap();
    assert_ne!(delta(&pricer).unwrap(), wide);
    pricer.unpin_widths();
    assert_eq!(delta(&pricer).unwrap(), wide);
}
