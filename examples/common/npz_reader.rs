//! Reads NumPy archives. candle's reader rejects transposed and big-endian arrays, and some integers.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use candle_core::{DType, Device, Tensor};
use zip::ZipArchive;

/// Reads every array of an archive. Integers and booleans are converted to `integer_dtype`.
pub fn read_archive(path: &Path, integer_dtype: DType) -> Result<BTreeMap<String, Tensor>> {
    let read_entries = || {
        let file = BufReader::new(File::open(path)?);
        let mut archive =
            ZipArchive::new(file).context("expected an archive from `numpy.savez`")?;
        let mut arrays = BTreeMap::new();
        for index in 0..archive.len() {
            let (mut entry, mut bytes) = (archive.by_index(index)?, Vec::new());
            let name = entry.name()?.trim_end_matches(".npy").to_owned();
            entry.read_to_end(&mut bytes)?;
            let array = parse_array(&bytes, integer_dtype);
            let array = array.with_context(|| format!("invalid array {name:?}"))?;
            arrays.insert(name, array);
        }
        anyhow::Ok(arrays)
    };
    read_entries().with_context(|| format!("cannot read {}", path.display()))
}

/// Splits a file of format version 1 to 3 into its header and its data.
fn split_header(bytes: &[u8]) -> Option<(&str, &[u8])> {
    let (header, data) = match *bytes.strip_prefix(b"\x93NUMPY")? {
        [1, _, a, b, ref rest @ ..] => rest.split_at_checked(u16::from_le_bytes([a, b]).into())?,
        [2 | 3, _, a, b, c, d, ref rest @ ..] => {
            rest.split_at_checked(u32::from_le_bytes([a, b, c, d]) as usize)?
        }
        _ => return None,
    };
    Some((str::from_utf8(header).ok()?, data))
}

fn parse_array(bytes: &[u8], integer_dtype: DType) -> Result<Tensor> {
    let (header, data) = split_header(bytes).context("expected the header of an .npy file")?;
    // The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
    let get_field = |key: &str, terminator: char| {
        let value = header.split_once(&format!("'{key}':")).map(|(_, rest)| rest);
        let value = value
            .and_then(|rest| rest.trim_start_matches([' ', '\'', '(']).split(terminator).next());
        value.with_context(|| format!("the header has no `{key}`"))
    };
    let sizes = get_field("shape", ')')?.split(',').map(str::trim).filter(|size| !size.is_empty());
    let mut shape =
        sizes.map(str::parse).collect::<Result<Vec<usize>, _>>().context("invalid shape")?;
    let values = decode_values(get_field("descr", '\'')?, data, integer_dtype)?;
    let expected_count = shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size));
    let count = values.elem_count();
    ensure!(expected_count == Some(count), "{count} values do not fill the shape {shape:?}");
    if !get_field("fortran_order", ',')?.starts_with("True") {
        return Ok(values.reshape(shape)?);
    }
    shape.reverse();
    let axes: Vec<usize> = (0..shape.len()).rev().collect();
    Ok(values.reshape(shape)?.permute(axes)?.contiguous()?)
}

/// Decodes `data` of the NumPy type `descriptor`, such as `<f4`, into a vector.
fn decode_values(descriptor: &str, data: &[u8], integer_dtype: DType) -> Result<Tensor> {
    let (is_big_endian, kind, size) = match *descriptor.as_bytes() {
        [order, kind @ b'f', size @ (b'2' | b'4' | b'8')]
        | [order, kind @ (b'i' | b'u' | b'b'), size @ (b'1' | b'2' | b'4' | b'8')] => {
            (order == b'>', kind, usize::from(size - b'0'))
        }
        _ => bail!("unsupported type {descriptor:?}: expected floats, integers or booleans"),
    };
    let words = data.chunks_exact(size).map(|bytes| {
        let push_byte = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
        if is_big_endian {
            bytes.iter().fold(0, push_byte)
        } else {
            bytes.iter().rfold(0, push_byte)
        }
    });
    let (device, unused_bits) = (&Device::Cpu, 64 - 8 * size);
    let extend_sign = |word: u64| (word << unused_bits).cast_signed() >> unused_bits;
    Ok(match (kind, size) {
        (b'f', 2) => {
            let bytes: Vec<u8> = words.flat_map(|word| (word as u16).to_ne_bytes()).collect();
            Tensor::from_raw_buffer(&bytes, DType::F16, &[bytes.len() / 2], device)?
        }
        (b'f', 4) => Tensor::from_iter(words.map(|word| f32::from_bits(word as u32)), device)?,
        (b'f', _) => Tensor::from_iter(words.map(f64::from_bits), device)?,
        (b'i', _) => Tensor::from_iter(words.map(extend_sign), device)?.to_dtype(integer_dtype)?,
        _ => Tensor::from_iter(words.map(|word| word as f64), device)?.to_dtype(integer_dtype)?,
    })
}
