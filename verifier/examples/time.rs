//! Prints the median time, in milliseconds, of verifying a file: `cargo run --release --example time -- FILE`.

use std::{env, error::Error, fs, hint::black_box, time::Instant};

use capsule_verifier::{Source, Verifier};

fn main() -> Result<(), Box<dyn Error>> {
    let text = fs::read_to_string(env::args().nth(1).ok_or("usage: time FILE")?)?;
    let (started, mut times) = (Instant::now(), vec![]);
    while times.len() < 5 || started.elapsed().as_millis() < 500 {
        let start = Instant::now();
        let report = Verifier::default().verify(&Source::from_text("", black_box(&text)));
        times.push(start.elapsed());
        if !report.verdict.is_sound() {
            return Err(report.reason.as_str().into());
        }
    }
    times.sort();
    println!("{}", times[times.len() / 2].as_secs_f64() * 1000.0);
    Ok(())
}
