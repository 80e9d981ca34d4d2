//! A launcher that compiles the kernels' shipped text with g++, and runs it on the CPU with a thread
//! for each lane. Everything else of a GPU's code path runs as it is.
//!
//! `SANITIZE=thread` or `SANITIZE=address,undefined` builds the kernels with those sanitizers.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use candle_core::{CpuStorage, DType, Result, Storage};
use ot_sinkhorn::gpu::{Dialect, Launch, Launcher, Limits, Program, source};

const FILES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/emulator");

/// Runs g++ with `flags`, unless it already has on the same files and `text`, which is written
/// where the macro `SOURCE` names it. Returns its output.
fn compile(text: &str, flags: &[&str]) -> PathBuf {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let sanitize = std::env::var("SANITIZE").ok().map(|names| format!("-fsanitize={names}"));
    let files = ["lanes.h", "lanes.cpp", "cuda.cpp", "metal.cpp", "metal_stdlib"];
    let files = files.map(|name| std::fs::read(Path::new(FILES).join(name)).unwrap());
    let mut hasher = DefaultHasher::new();
    (text, flags, &sanitize, files).hash(&mut hasher);
    let output = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("gpu-{:x}", hasher.finish()));
    if !output.exists() {
        let [source, partial] = ["h", "partial"].map(|ending| output.with_extension(ending));
        std::fs::write(&source, text).unwrap();
        let mut command = Command::new("g++");
        command.current_dir(FILES).args(flags).arg(format!("-DSOURCE={source:?}"));
        command.args("-I. -pthread -Wall -Wextra -Werror -o".split(' ')).arg(&partial);
        if let Some(sanitize) = &sanitize {
            command.args([sanitize, "-g1", "-fno-sanitize-recover=all"]);
        }
        assert!(command.status().expect("the emulator needs g++").success(), "{command:?}");
        std::fs::rename(partial, &output).unwrap();
    }
    output
}

fn start(dialect: Dialect, program: Program, dtype: DType) -> Child {
    let lanes = compile("", &["-std=c++20", "-O2", "-c", "lanes.cpp"]);
    let entries = format!("-DKERNELS={}", program.entries().join(","));
    let first = format!("-DFIRST_KERNEL={}", program.entries()[0]);
    let file = if dialect == Dialect::Cuda { "cuda.cpp" } else { "metal.cpp" };
    let mut flags = vec![file, lanes.to_str().unwrap(), &entries, &first];
    flags.extend(["-std=c++14", "-O1", "-Wdouble-promotion", "-Wfloat-conversion"]);
    flags.extend(["-Wno-attributes", "-Wno-unknown-pragmas"]);
    let mut command = Command::new(compile(&source(dialect, program, dtype), &flags));
    command.env("TSAN_OPTIONS", "halt_on_error=1 atexit_sleep_ms=0");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

fn bytes(storage: &Storage) -> &[u8] {
    match storage {
        Storage::Cpu(CpuStorage::F32(values)) => bytemuck::cast_slice(values),
        Storage::Cpu(CpuStorage::F64(values)) => bytemuck::cast_slice(values),
        other => panic!("the emulator got {other:?}"),
    }
}

fn bytes_mut(storage: &mut Storage) -> &mut [u8] {
    match storage {
        Storage::Cpu(CpuStorage::F32(values)) => bytemuck::cast_slice_mut(values),
        Storage::Cpu(CpuStorage::F64(values)) => bytemuck::cast_slice_mut(values),
        other => panic!("the emulator got {other:?}"),
    }
}

pub struct Emulator {
    dialect: Dialect,
    processes: Mutex<HashMap<(Program, DType), Child>>,
}

impl Emulator {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, processes: Mutex::default() }
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        // Waiting closes a process's input, which ends it.
        for process in self.processes.get_mut().into_iter().flat_map(HashMap::values_mut) {
            let _ = process.wait();
        }
    }
}

impl Launcher for Emulator {
    fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// NaN shows any read before a write.
    fn allocate(&self, dtype: DType, len: usize) -> Result<Storage> {
        Ok(Storage::Cpu(match dtype {
            DType::F64 => CpuStorage::F64(vec![f64::NAN; len]),
            _ => CpuStorage::F32(vec![f32::NAN; len]),
        }))
    }

    fn launch(&self, launch: Launch) -> Result<()> {
        let Launch { program, entry, dtype, blocks, lanes, warp, shared_bytes, .. } = launch;
        let limits = Limits::of(self.dialect, dtype);
        assert!(blocks > 0 && lanes <= limits.lanes && lanes % warp == 0);
        assert!(shared_bytes <= limits.shared_bytes && shared_bytes % 16 == 0);

        let size = dtype.size_in_bytes();
        let mut buffers = vec![&launch.params.0[..]];
        buffers.extend(launch.inputs.iter().map(|input| match input {
            Some((storage, range)) => &bytes(storage)[range.start * size..range.end * size],
            None => &[],
        }));
        buffers
            .extend(launch.outputs.iter().map(|output| output.as_deref().map_or(&[][..], bytes)));
        let entry = program.entries().iter().position(|&name| name == entry).unwrap();
        let header = [entry, blocks, lanes, warp, shared_bytes].into_iter();
        let header = header.chain(buffers.iter().map(|buffer| buffer.len()));
        let mut message: Vec<u8> = header.flat_map(|word| (word as u64).to_ne_bytes()).collect();
        message.extend(buffers.concat());

        let mut processes = self.processes.lock().unwrap();
        let process = processes.entry((program, dtype));
        let process = process.or_insert_with(|| start(self.dialect, program, dtype));
        process.stdin.as_mut().unwrap().write_all(&message)?;
        for output in launch.outputs.into_iter().flatten() {
            let answer = process.stdout.as_mut().unwrap().read_exact(bytes_mut(output));
            assert!(answer.is_ok(), "the emulator ended with {:?}", process.wait());
        }
        Ok(())
    }
}
