//! Reads cases from data files.

use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sut_contract::VulnRemediationCase;

use crate::expectation::Expectation;

const FORMAT: u32 = 1;

/// Why a folder of cases could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The folder or a file in it is unreadable.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A file is not a valid case.
    #[error("{}: {problem}", file.display())]
    Invalid {
        /// The file.
        file: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// There is no case, and an empty suite would always pass.
    #[error("{} holds no case; add a `.yaml` or `.json` file for each", .0.display())]
    Empty(PathBuf),
}

/// One or more cases, each with its own id, in the order of their file names.
#[derive(Debug, Clone)]
pub struct Suite {
    pub(crate) entries: Vec<Entry>,
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) case: VulnRemediationCase,
    pub(crate) expect: Expectation,
}

#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CaseFile {
    #[serde(rename = "format")]
    _format: u32,
    case: VulnRemediationCase,
    expect: Expectation,
}

impl Suite {
    /// Reads each `.yaml`, `.yml` and `.json` file directly in `folder`. A case is named after its file.
    pub fn load(folder: &Path) -> Result<Self, LoadError> {
        let mut files = fs_err::read_dir(folder)?
            .map(|entry| Ok(entry?.path()))
            .collect::<io::Result<Vec<_>>>()?;
        files.retain(|file| {
            let extension = file.extension().unwrap_or_default();
            ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
        });
        files.sort();

        let mut entries: Vec<Entry> = Vec::new();
        for file in files {
            let invalid = |problem| LoadError::Invalid { file: file.clone(), problem };
            let CaseFile { case, expect, .. } =
                parse(&fs_err::read_to_string(&file)?).map_err(invalid)?;
            if let Some(twin) = entries.iter().find(|entry| entry.case.case_id() == case.case_id())
            {
                return Err(invalid(format!(
                    "`{}` has the same `case_id`; give each case its own",
                    twin.name
                )));
            }
            let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            entries.push(Entry { name, case, expect });
        }
        if entries.is_empty() {
            Err(LoadError::Empty(folder.to_owned()))
        } else {
            Ok(Self { entries })
        }
    }

    /// The cases, so that a harness can prepare what they name.
    pub fn cases(&self) -> impl Iterator<Item = &VulnRemediationCase> {
        self.entries.iter().map(|entry| &entry.case)
    }
}

fn parse(text: &str) -> Result<CaseFile, String> {
    let text = text.trim_start_matches('\u{feff}');
    let Versioned { format } = yaml_serde::from_str(text).map_err(|error| error.to_string())?;
    if format != FORMAT {
        return Err(format!("it is in format {format}, and this release reads format {FORMAT}"));
    }
    yaml_serde::from_str(text).map_err(|error| error.to_string())
}
