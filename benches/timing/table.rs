//! Measuring a row, and printing it.

use std::hint::black_box;

use anyhow::{Context, Result, ensure};

/// A job is repeated until it has taken this long, or has run this often. The least time counts.
const ENOUGH_SECONDS: f64 = 0.1;
const MOST_RUNS: usize = 5;
/// How far growth may exceed what the job needs, as a large input also outgrows the caches.
const SLACK: f64 = 2.0;

/// The CPU seconds of this process and its ended children, in user and system mode.
#[cfg(unix)]
fn seconds() -> f64 {
    let usage = [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].map(|who| {
        // SAFETY: zeros are a valid `rusage`, and `getrusage` writes only to it.
        unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(who, &mut usage);
            usage
        }
    });
    let times = usage.iter().flat_map(|usage| [usage.ru_utime, usage.ru_stime]);
    times.map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

/// Elsewhere the clock stands in for it.
#[cfg(not(unix))]
fn seconds() -> f64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

/// The least time of a job, in seconds.
pub struct Time(f64);

pub fn time<T, E: Into<anyhow::Error>>(mut job: impl FnMut() -> Result<T, E>) -> Result<Time> {
    let mut times = Vec::new();
    while times.len() < MOST_RUNS && times.iter().sum::<f64>() < ENOUGH_SECONDS {
        let start = seconds();
        black_box(job().map_err(Into::into)?);
        times.push(seconds() - start);
    }
    Ok(Time(times.into_iter().fold(f64::INFINITY, f64::min)))
}

/// Makes an input of the given size, and [`time`]s a job on it.
type Measure<'a> = &'a dyn Fn(usize) -> Result<Time>;

pub struct Table {
    words: Vec<String>,
    too_fast: Vec<String>,
}

impl Table {
    pub fn new(words: Vec<String>) -> Self {
        println!("| Job | Usual size | Small, ms | Usual, ms | Ten times, ms | Growth | Needed |");
        println!("|---|---|--:|--:|--:|--:|--:|");
        Self { words, too_fast: Vec::new() }
    }

    /// A job that needs ten times as long for ten times the `unit`s.
    pub fn row(&mut self, job: &str, usual: usize, unit: &str, measure: Measure) -> Result<()> {
        self.row_at(job, [usual / 10, usual], unit, 10.0, measure)
    }

    /// A job with a small size of its own, which needs `needed` times as long.
    pub fn row_at(
        &mut self,
        job: &str,
        [small, usual]: [usize; 2],
        unit: &str,
        needed: f64,
        measure: Measure,
    ) -> Result<()> {
        if self.is_wanted(job) {
            let ms = |size| measure(size).map(|it| 1e3 * it.0).context(format!("{job}: {size}"));
            let [few, some, many] = [ms(small)?, ms(usual)?, ms(10 * usual)?];
            let (growth, times) = (many / some, [few, some, many].map(rounded).join(" | "));
            println!("| {job} | {usual} {unit} | {times} | {growth:.1} | {needed} |");
            self.too_fast.extend((growth > SLACK * needed).then(|| job.to_owned()));
        }
        Ok(())
    }

    /// A job whose input has one size.
    pub fn fixed(&mut self, job: &str, measure: &dyn Fn() -> Result<Time>) -> Result<()> {
        if self.is_wanted(job) {
            let ms = rounded(1e3 * measure().context(job.to_owned())?.0);
            println!("| {job} | fixed | | {ms} | | | |");
        }
        Ok(())
    }

    fn is_wanted(&self, job: &str) -> bool {
        self.words.is_empty() || self.words.iter().any(|word| job.contains(word))
    }

    pub fn finish(self) -> Result<()> {
        eprintln!("The whole table took {:.0} s of CPU time.", seconds());
        ensure!(self.too_fast.is_empty(), "these grow faster than needed: {:?}", self.too_fast);
        Ok(())
    }
}

fn rounded(ms: f64) -> String {
    format!("{ms:.*}", usize::from(ms < 10.0) + usize::from(ms < 1.0))
}
