//! Each example as a process. With the small input, the time is that of starting up.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use candle_core::Tensor;
use event_corpus::jsonl;
use ot_sinkhorn::{Metric, pairwise};

use crate::inputs::{self, Form, Place};
use crate::learning::points;
use crate::table::{Table, Time, time};

fn call(place: &Place, line: &str) -> Result<()> {
    let mut words = line.split(' ');
    let examples = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("debug").join("examples");
    let output = Command::new(examples.join(words.next().unwrap_or_default()))
        .args(words)
        .current_dir(&place.folder)
        .envs(["HOME", "XDG_CACHE_HOME"].map(|name| (name, place.folder.path())))
        .env("OTED_CACHE", "cache")
        .env("HF_HUB_OFFLINE", "1")
        .stdout(Stdio::null())
        .output()
        .context("the example did not start; run `cargo build --examples` first")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

pub fn rows(table: &mut Table, place: &Place) -> Result<()> {
    let run = |line: &str| -> Result<Time> { time(|| call(place, line)) };
    let on_sentences = |n, line: &str| {
        jsonl::write(place.path("in.jsonl"), &Form::Lines.documents(n))?;
        place.write("in.txt", Form::Lines.texts(n).join("\n"))?;
        place.write("in.amr", Form::Lines.penman(n))?;
        place.write("types.json", serde_json::to_string(&inputs::types(20, 5))?)?;
        match line.split(' ').next() {
            Some("amr_parse") => drop(place.parser.clone()),
            // The first run on an encoder trains a prior, and later ones find it.
            Some("detect") => call(place, "detect --model model")?,
            _ => {}
        }
        run(line)
    };
    for (small, usual, line) in [
        (1, 2000, "convert in.jsonl"),
        (1, 500, "encode --model model in.jsonl"),
        (1, 200, "detect --model model --types types.json --html out.html in.txt"),
        (1, 50, "amr_parse --model model --weights parser in.txt"),
        (1, 300, "zeroshot --model model --types types.json --no-parser --amr in.amr"),
        (40, 100, "zeroshot_tables --model model --no-parser --amr in.amr in.jsonl"),
    ] {
        let job = format!("Example `{}`", line.split(' ').next().unwrap_or_default());
        table.row_at(&job, [small, usual], "sentences", 10.0, &|n| on_sentences(n, line))?;
    }
    table.row_at("Example `oted_train`", [1, 20], "steps", 10.0, &|n| {
        let flags = "--epochs 1 --episodes 10 --width 64 --no-cache --overwrite --out run";
        run(&format!("oted_train --model model --steps-per-epoch {n} {flags}"))
    })?;
    table.row_at("Example `oted_tables`", [1, 20], "episodes", 10.0, &|n| {
        let line = "oted_tables --model model --best-model model --runs 1 --epochs 0 --overwrite";
        // The first run fills the cache of vectors.
        call(place, &format!("{line} --episodes 1"))?;
        run(&format!("{line} --episodes {n}"))
    })?;
    table.row_at("Example `amr_train`", [1, 4], "epochs", 10.0, &|n| {
        run(&format!("amr_train --model model --layers 1,2 --epochs {n}"))
    })?;
    table.row_at("Example `sinkhorn`", [1, 160], "problems", 10.0, &|n| {
        let cost = pairwise(&points(n, 30, 0)?, &points(n, 30, 1)?, Metric::Euclidean)?;
        Tensor::write_npz(&[("cost", cost)], place.path("in.npz"))?;
        run("sinkhorn --out out.npz in.npz")
    })?;
    table.fixed("Example `detect_train`", &|| run("detect_train --model model --overwrite"))?;
    table.fixed("Example `fetch --help`", &|| run("fetch --help"))
}
