//! NumPy archives.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use candle_core::{DType, Tensor};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

/// Writes `arrays` of floats, whole or not at all. `Tensor::write_npz` would make a system call for each
/// number, and lose an error at the archive's end.
pub fn write(path: &Path, arrays: &[(&str, Tensor)]) -> Result<()> {
    let write = || {
        let mut archive = ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for (name, array) in arrays {
            let options = SimpleFileOptions::default()
                .compression_method(CompressionMethod::Stored)
                .large_file(array.elem_count() >= 1 << 28);
            archive.start_file(format!("{name}.npy"), options)?;
            npy(array, BufWriter::new(&mut archive))?;
        }
        anyhow::Ok(file_kit::write_file(path, archive.finish()?.get_ref())?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Version 1.0 of NumPy's format, whose header is padded to a multiple of 64 bytes.
fn npy(array: &Tensor, mut output: impl Write) -> Result<()> {
    let dtype = if array.dtype() == DType::F64 { DType::F64 } else { DType::F32 };
    let shape = String::from_iter(array.dims().iter().map(|size| format!("{size},")));
    let size = dtype.size_in_bytes();
    let header = format!("{{'descr': '<f{size}', 'fortran_order': False, 'shape': ({shape}), }}");
    let width = (header.len() + 11).next_multiple_of(64) - 11;
    output.write_all(b"\x93NUMPY\x01\x00")?;
    output.write_all(&u16::try_from(width + 1)?.to_le_bytes())?;
    writeln!(output, "{header:width$}")?;
    array.to_dtype(dtype)?.write_bytes(&mut output)?;
    Ok(output.flush()?)
}
