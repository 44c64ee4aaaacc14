//! Output files, which are opened early so that a bad path is found early, but emptied only once
//! there is something to put in them.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::recording::MAGIC;

pub struct Destination {
    file: File,
    /// `None` for standard output.
    path: Option<PathBuf>,
    /// It was created by pmutop and holds nothing yet.
    provisional: bool,
}

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

impl Destination {
    pub fn for_rows(path: Option<&Path>, overwrite: bool) -> Result<Self> {
        let destination = Self::open(path)?;
        if let Some(path) = destination.existing().filter(|_| !overwrite) {
            let mut start = [0; MAGIC.len()];
            if File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
                && start == *MAGIC
            {
                bail!("{} is a recording; choose another name, or add --overwrite", path.display());
            }
        }
        Ok(destination)
    }

    pub fn for_recording(path: &Path, overwrite: bool) -> Result<Self> {
        let destination = Self::open(Some(path))?;
        if let Some(path) = destination.existing().filter(|_| !overwrite) {
            bail!("{} already exists; choose another name, or add --overwrite", path.display());
        }
        Ok(destination)
    }

    fn open(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.filter(|path| !is_standard(path)) else {
            // Rows are written whole, so the standard library's buffering would only copy them.
            let file = io::stdout().as_fd().try_clone_to_owned()?.into();
            return Ok(Self { file, path: None, provisional: false });
        };
        let provisional = path.symlink_metadata().is_err();
        let file = OpenOptions::new().write(true).create(true).truncate(false).open(path);
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { file, path: Some(path.into()), provisional })
    }

    /// The path, if it is a file that holds something.
    fn existing(&self) -> Option<&Path> {
        self.path
            .as_deref()
            .filter(|_| self.file.metadata().is_ok_and(|about| about.is_file() && about.len() > 0))
    }

    pub fn is_standard(&self) -> bool {
        self.path.is_none()
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn is_regular(&self) -> bool {
        self.file.metadata().is_ok_and(|about| about.is_file())
    }

    /// A way to read from its start what is going to be written, if it has one.
    pub fn read_back(&self) -> Option<File> {
        let path = self.path.as_ref().filter(|_| self.is_regular())?;
        File::open(path).ok().filter(|file| self.is_same_as(file))
    }

    pub fn is_same_as(&self, other: &File) -> bool {
        let identity = |file: &File| {
            file.metadata()
                .ok()
                .filter(fs::Metadata::is_file)
                .map(|about| (about.dev(), about.ino()))
        };
        identity(&self.file).is_some_and(|own| Some(own) == identity(other))
    }

    /// Empties the file, runs `write` on it, and names it in any error.
    pub fn fill(mut self, write: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
        self.provisional = false;
        let emptied = self.existing().map_or(Ok(()), |_| self.file.set_len(0));
        let name = self.path.as_deref().unwrap_or(Path::new("standard output")).display();
        emptied.and_then(|()| write(&self.file)).with_context(|| format!("cannot write {name}"))
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        if let Some(path) = self.path.as_ref().filter(|_| self.provisional) {
            let _ = fs::remove_file(path);
        }
    }
}

/// A new private file for what a launched command writes while pmutop has the screen.
pub fn capture_file() -> Result<(File, PathBuf)> {
    let paths = (0..100).map(|attempt| {
        std::env::temp_dir().join(format!("pmutop-{}-{attempt}.log", std::process::id()))
    });
    let mut tries = paths.map(|path| {
        (OpenOptions::new().append(true).create_new(true).mode(0o600).open(&path), path)
    });
    let taken = |error: &io::Error| error.kind() == io::ErrorKind::AlreadyExists;
    let (file, path) = tries
        .find(|(file, _)| !file.as_ref().is_err_and(taken))
        .context("no free name for the command's output")?;
    Ok((
        file.with_context(|| {
            format!("cannot keep the command's output in {}; set TMPDIR", path.display())
        })?,
        path,
    ))
}
