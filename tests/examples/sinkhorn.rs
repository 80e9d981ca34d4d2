//! `sinkhorn`.

use std::io::Write;
use std::path::Path;

use candle_core::{DType, Device, Tensor};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::common::{command, fail, succeed, workplace};

#[test]
fn sinkhorn_writes_its_plan_and_gradients_and_reports_failure() {
    let folder = workplace();
    assert!(succeed(&mut command(&folder, "sinkhorn")).contains(r#""converged":true"#));
    let (cost, b) = (
        Tensor::new(&[[[0f32, 1.], [1., 0.]]], &Device::Cpu).unwrap(),
        Tensor::new(&[[0.5f32, 0.5]], &Device::Cpu).unwrap(),
    );
    let a = Tensor::new(&[[0.7f32, 0.3]], &Device::Cpu).unwrap();
    Tensor::write_npz(
        &[("cost", &cost), ("a", &a), ("b", &b), ("weights", &cost)],
        folder.path().join("p.npz"),
    )
    .unwrap();

    succeed(&mut command(&folder, "sinkhorn --epsilon 0.01 --repeat 2 --out s.npz p.npz"));
    let found = Tensor::read_npz_by_name(
        folder.path().join("s.npz"),
        &["plan", "grad_a", "grad_cost", "grad_b"],
    )
    .unwrap();
    let (plan, to_a) = (found[0].to_vec3::<f32>().unwrap(), found[1].to_vec2::<f32>().unwrap());
    // Mass that moves from the second source to the first has to cross, at a cost of 1.
    assert!((plan[0][0][1] - 0.2).abs() < 1e-3 && (to_a[0][0] - to_a[0][1] - 1.0).abs() < 1e-3);
    assert!(
        succeed(&mut command(&folder, "sinkhorn --epsilon 0.01 --max-iterations 1 p.npz"))
            .contains(r#""converged":false"#)
    );
    fail(
        &mut command(&folder, "sinkhorn --epsilon -1 p.npz"),
        "epsilon must be finite and above 0",
    );
}

/// An array's name, NumPy type, `fortran_order`, shape and data.
type RawArray<'a> = (&'a str, &'a str, &'a str, &'a str, Vec<u8>);

fn write_archive(path: &Path, arrays: &[RawArray]) {
    let mut archive = ZipWriter::new(std::fs::File::create(path).unwrap());
    for (name, descriptor, order, shape, data) in arrays {
        let header =
            format!("{{'descr': '{descriptor}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
        let length = (header.len() as u16).to_le_bytes();
        archive.start_file(format!("{name}.npy"), SimpleFileOptions::default()).unwrap();
        archive
            .write_all(&[b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), data].concat())
            .unwrap();
    }
    archive.finish().unwrap();
}

fn read_plan(path: &Path) -> Vec<f64> {
    let plan = Tensor::read_npz_by_name(path, &["plan"]).unwrap().remove(0);
    plan.flatten_all().unwrap().to_dtype(DType::F64).unwrap().to_vec1().unwrap()
}

#[test]
fn sinkhorn_reads_every_numeric_type_and_order() {
    let directory = tempfile::tempdir().unwrap();
    // The optimal plan for the costs [[-1, 5, 2], [4, 0, 3]] splits only the last column.
    let (rows, columns) = ([-1i8, 5, 2, 4, 0, 3], [-1i8, 4, 5, 0, 2, 3]);
    let halves = [0xbc00u16, 0x4500, 0x4000, 0x4400, 0, 0x4200];
    for (descriptor, order, data) in [
        ("<f4", "True", columns.map(|cost| f32::from(cost).to_le_bytes()).concat()),
        (">f8", "False", rows.map(|cost| f64::from(cost).to_be_bytes()).concat()),
        ("<f2", "False", halves.map(u16::to_le_bytes).concat()),
        ("<i8", "False", rows.map(|cost| i64::from(cost).to_le_bytes()).concat()),
        (">i2", "True", columns.map(|cost| i16::from(cost).to_be_bytes()).concat()),
        ("|i1", "False", rows.map(i8::cast_unsigned).to_vec()),
        ("|u1", "False", rows.map(|cost| cost.cast_unsigned().wrapping_add(126)).to_vec()),
    ] {
        write_archive(
            &directory.path().join("p.npz"),
            &[("cost", descriptor, order, "(1, 2, 3)", data)],
        );
        succeed(&mut command(&directory, "sinkhorn --out plan.npz p.npz"));
        let plan = read_plan(&directory.path().join("plan.npz"));
        let mut pairs = plan.iter().zip([2.0, 0.0, 1.0, 0.0, 2.0, 1.0]);
        assert!(
            pairs.all(|(actual, sixths)| (actual - sixths / 6.0).abs() < 1e-3),
            "{descriptor}: {plan:?}"
        );
    }
}

#[test]
fn sinkhorn_applies_masks() {
    let directory = tempfile::tempdir().unwrap();
    let cost = [1.0, f32::NAN, 3.0, f32::NAN].map(f32::to_le_bytes).concat();
    let arrays = [
        ("cost", "<f4", "False", "(2, 2)", cost),
        ("row_mask", "|b1", "False", "(2,)", vec![1, 1]),
        ("column_mask", "|b1", "False", "(2,)", vec![1, 0]),
    ];
    write_archive(&directory.path().join("p.npz"), &arrays);
    succeed(&mut command(&directory, "sinkhorn --out plan.npz p.npz"));
    assert_eq!(read_plan(&directory.path().join("plan.npz")), [0.5, 0.0, 0.5, 0.0]);
}

#[test]
fn sinkhorn_rejects_invalid_archives() {
    let directory = tempfile::tempdir().unwrap();
    let build_array = |name, descriptor, shape| (name, descriptor, "False", shape, vec![0; 16]);
    let cost = || build_array("cost", "<f4", "(2, 2)");
    for (arrays, expected) in [
        (vec![cost(), build_array("wieghts", "<f4", "(2, 2)")], r#"unknown array "wieghts""#),
        (vec![cost(), build_array("a", "<f8", "(2,)")], "both or neither of `a` and `b`"),
        (vec![], "has no array `cost`"),
        (vec![build_array("cost", "<c8", "(1, 2)")], r#"unsupported type "<c8""#),
        (vec![build_array("cost", "<f4", "(99999999999, 99999999999)")], "4 values do not fill"),
    ] {
        write_archive(&directory.path().join("p.npz"), &arrays);
        fail(&mut command(&directory, "sinkhorn p.npz"), expected);
    }
}

#[test]
fn sinkhorn_replaces_only_its_own_output() {
    let directory = tempfile::tempdir().unwrap();
    let [input, other] = ["p.npz", "other.npz"].map(|name| directory.path().join(name));
    for path in [&input, &other] {
        write_archive(path, &[("cost", "|u1", "False", "(1, 1)", vec![1])]);
    }
    let original = std::fs::read(&input).unwrap();
    for flags in ["--out p.npz", "--overwrite --out ./p.npz"] {
        fail(
            &mut command(&directory, &format!("sinkhorn {flags} p.npz")),
            "would replace the input",
        );
    }
    fail(&mut command(&directory, "sinkhorn --out other.npz p.npz"), "--overwrite");
    assert!([&input, &other].iter().all(|path| std::fs::read(path).unwrap() == original));
    succeed(&mut command(&directory, "sinkhorn --overwrite --out other.npz p.npz"));
    succeed(&mut command(&directory, "sinkhorn --out other.npz p.npz"));
    assert_eq!(read_plan(&other), [1.0]);
}
