//! The kernels' text through the compilers that can check it without a GPU.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use candle_core::DType;
use ot_sinkhorn::gpu::{Dialect, Program, source};

use crate::common::Result;

/// Runs `command`, and returns its messages.
fn run(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    let messages = String::from_utf8(output.stderr)?;
    assert!(output.status.success(), "{command:?}\n{messages}");
    Ok(messages)
}

fn temporary(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// Checks what `ptxas -v` said of each of a program's kernels.
fn assert_in_registers(what: &str, program: Program, messages: &str) {
    let clean = " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads";
    assert_eq!(messages.matches(clean).count(), program.entries().len(), "{what}\n{messages}");
    let registers = messages.split("Used ").skip(1).filter_map(|rest| rest.split(' ').next());
    println!("{what}: {:?} registers", Vec::from_iter(registers));
}

/// NVRTC is the compiler that the library calls; a driver's work on its PTX is that of `ptxas`.
#[test]
#[ignore = "needs g++, and the CUDA toolkit on the path and in CUDA_ROOT"]
fn nvrtc_compiles_the_kernels_without_spills() -> Result {
    let root = std::env::var("CUDA_ROOT").map_err(|_| "CUDA_ROOT must name the CUDA toolkit")?;
    let [nvrtc, text, ptx, cubin] = ["nvrtc", "all.cu", "all.ptx", "all.cubin"].map(temporary);
    run(Command::new("g++")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/emulator/nvrtc.cpp"))
        .args(
            ["-I", "-L", "-Wl,-rpath,"]
                .iter()
                .zip(["include", "lib", "lib"])
                .map(|(flag, folder)| format!("{flag}{root}/{folder}")),
        )
        .args(["-lnvrtc", "-o"])
        .arg(&nvrtc))?;
    for (&program, dtype) in Program::ALL.iter().flat_map(|p| [(p, DType::F32), (p, DType::F64)]) {
        std::fs::write(&text, source(Dialect::Cuda, program, dtype))?;
        run(Command::new(&nvrtc).stdin(File::open(&text)?).stdout(File::create(&ptx)?))?;
        for arch in ["sm_80", "sm_90"] {
            let mut command = Command::new("ptxas");
            command.args(["-v", "-arch", arch, "-o"]).args([&cubin, &ptx]);
            let what = format!("{program:?} in {dtype:?} for {arch}");
            assert_in_registers(&what, program, &run(&mut command)?);
        }
    }
    Ok(())
}
