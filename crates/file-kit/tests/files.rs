//! Output files, and the check of their paths.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::io::{ErrorKind, Result, Write};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use file_kit::{OutputError, OutputFile, Replace, check_output, write_file};
use tempfile::{TempDir, tempdir};

const NO_INPUTS: [&Path; 0] = [];

fn create_file(directory: &TempDir, name: &str, contents: &str) -> Result<PathBuf> {
    let path = directory.path().join(name);
    fs::create_dir_all(path.parent().unwrap())?;
    fs::write(&path, contents)?;
    Ok(path)
}

fn create_link(directory: &TempDir, name: &str, target: &str) -> Result<PathBuf> {
    let path = directory.path().join(name);
    symlink(target, &path)?;
    Ok(path)
}

fn create_fifo(directory: &TempDir) -> Result<PathBuf> {
    let path = directory.path().join("fifo");
    assert!(Command::new("mkfifo").arg(&path).status()?.success());
    Ok(path)
}

#[test]
fn symbolic_links_are_kept_and_their_target_keeps_its_mode() -> Result<()> {
    let directory = tempdir()?;
    let target = create_file(&directory, "data/target", "old")?;
    fs::set_permissions(&target, Permissions::from_mode(0o640))?;
    let links = [
        create_link(&directory, "data/inner", "target")?,
        create_link(&directory, "outer", "data/inner")?,
    ];
    write_file(&links[1], "new")?;
    assert!(links.iter().all(|link| link.is_symlink()));
    assert_eq!(fs::read_to_string(&target)?, "new");
    assert_eq!(target.metadata()?.permissions().mode() & 0o777, 0o640);
    Ok(())
}

#[test]
fn a_dangling_link_creates_its_target_and_a_cycle_is_an_error() -> Result<()> {
    let directory = tempdir()?;
    let link = create_link(&directory, "link", "target")?;
    write_file(&link, "new")?;
    let target = directory.path().join("target");
    assert_eq!((link.is_symlink(), fs::read_to_string(&target)?.as_str()), (true, "new"));
    assert_eq!(target.metadata()?.permissions().mode() & 0o111, 0);

    let cycle = create_link(&directory, "cycle", "cycle")?;
    assert!(write_file(&cycle, "new").is_err() && cycle.is_symlink());
    Ok(())
}

#[test]
fn a_read_only_file_is_not_replaced() -> Result<()> {
    let directory = tempdir()?;
    let path = create_file(&directory, "output", "old")?;
    fs::set_permissions(&path, Permissions::from_mode(0o444))?;
    assert_eq!(write_file(&path, "new").unwrap_err().kind(), ErrorKind::PermissionDenied);
    assert_eq!(fs::read_to_string(&path)?, "old");
    Ok(())
}

#[test]
fn a_fifo_is_written_and_kept() -> Result<()> {
    let directory = tempdir()?;
    let fifo = create_fifo(&directory)?;
    check_output(&fifo, Replace::Never, [&fifo]).unwrap();
    let reader = std::thread::spawn({
        let fifo = fifo.clone();
        || fs::read_to_string(fifo)
    });
    write_file(&fifo, "new")?;
    assert!(fifo.metadata()?.file_type().is_fifo());
    assert_eq!(reader.join().unwrap()?, "new");
    Ok(())
}

#[test]
fn a_failed_write_to_a_fifo_is_reported() -> Result<()> {
    let directory = tempdir()?;
    let fifo = create_fifo(&directory)?;
    let reader = std::thread::spawn({
        let fifo = fifo.clone();
        || fs::File::open(fifo).map(drop)
    });
    let mut output = OutputFile::create(&fifo)?;
    reader.join().unwrap()?;
    // More than a pipe holds, in case another test's child process briefly inherits the read end.
    let result = output.write_all(&vec![0; 1 << 22]).and_then(|()| output.commit());
    assert_eq!(result.unwrap_err().kind(), ErrorKind::BrokenPipe);
    Ok(())
}

#[test]
fn an_uncommitted_write_changes_nothing_and_leaves_no_file() -> Result<()> {
    let directory = tempdir()?;
    let path = create_file(&directory, "output", "old")?;
    for path in [&path, &directory.path().join("missing")] {
        let mut output = OutputFile::create(path)?;
        output.write_all(b"new")?;
        output.flush()?;
    }
    assert!(write_file(directory.path().join("missing/output"), "new").is_err());
    assert!(write_file(&directory, "new").is_err());
    assert_eq!(fs::read_to_string(&path)?, "old");
    assert_eq!(fs::read_dir(&directory)?.count(), 1);
    Ok(())
}

#[test]
fn other_hard_links_keep_the_old_contents() -> Result<()> {
    let directory = tempdir()?;
    let (path, backup) =
        (create_file(&directory, "output", "old")?, directory.path().join("backup"));
    fs::hard_link(&path, &backup)?;
    write_file(&path, "new")?;
    assert_eq!([fs::read_to_string(path)?, fs::read_to_string(backup)?], ["new", "old"]);
    Ok(())
}

#[track_caller]
fn assert_replaces_input(output: &Path, input: &Path) {
    let result = check_output(output, Replace::Always, [input]);
    assert!(matches!(result, Err(OutputError::ReplacesInput { .. })), "{output:?}: {result:?}");
}

#[test]
fn an_input_is_rejected_under_any_name() -> Result<()> {
    let directory = tempdir()?;
    let input = create_file(&directory, "data/input", "text")?;
    let hard_link = directory.path().join("hard");
    fs::hard_link(&input, &hard_link)?;
    let link = create_link(&directory, "link", "data/input")?;
    for alias in [&input, &hard_link, &link, &directory.path().join("data/../data/input")] {
        assert_replaces_input(alias, &input);
        assert_replaces_input(&input, alias);
    }
    Ok(())
}

#[test]
fn the_files_of_an_input_directory_are_rejected() -> Result<()> {
    let directory = tempdir()?;
    let inputs = directory.path().join("corpus");
    let nested = create_file(&directory, "corpus/nested/a.txt", "text")?;
    let linked = create_file(&directory, "blobs/b.txt", "text")?;
    let linked_directory_file = create_file(&directory, "more/c.txt", "text")?;
    let link = create_link(&directory, "corpus/b.txt", "../blobs/b.txt")?;
    create_link(&directory, "corpus/more", "../more")?;
    for output in [nested, linked, link, linked_directory_file] {
        assert_replaces_input(&output, &inputs);
    }
    for output in [inputs.join("new.txt"), create_file(&directory, "corpus.txt", "text")?] {
        check_output(output, Replace::Always, [&inputs]).unwrap();
    }
    Ok(())
}

#[test]
fn an_existing_file_is_replaced_only_as_permitted() -> Result<()> {
    let directory = tempdir()?;
    let signed = Replace::WithSignature(b"MAGIC");
    for (contents, replace, expected) in [
        ("", Replace::Never, true),
        ("a MAGIC", Replace::Never, false),
        ("a MAGIC", signed, true),
        ("notes", signed, false),
        (&format!("{:4096}MAGIC", ""), signed, false),
        ("notes", signed.or_overwrite(false), false),
        ("notes", signed.or_overwrite(true), true),
    ] {
        let path = create_file(&directory, "output", contents)?;
        assert_eq!(check_output(path, replace, NO_INPUTS).is_ok(), expected, "{replace:?}");
    }
    Ok(())
}
