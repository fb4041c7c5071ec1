//! A local store of repairs that passed their checks, and the search for those like a new problem.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use model::Move;
use serde::{Deserialize, Serialize};
use vocab::Digest;

use crate::files::write_whole;
use crate::{Edit, Embed, Error, Proposal, Symptom};

const FORMAT: u32 = 1;
const MOST_HITS: usize = 2;
/// The cosine below which a failure of another package is no guide.
const LEAST_LIKENESS: f32 = 0.5;

/// A repair that passed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Example {
    format: u32,
    pub(crate) upgrades: Vec<Move>,
    symptom: Symptom,
    pub(crate) edits: Vec<Edit>,
}

impl Example {
    /// `proposal` cured the `symptom` that `upgrades` caused.
    pub fn new(upgrades: &[Move], symptom: &Symptom, proposal: &Proposal) -> Self {
        let (upgrades, edits) = (upgrades.to_vec(), proposal.edits.clone());
        Self { format: FORMAT, upgrades, symptom: symptom.clone(), edits }
    }

    /// The closest that any of its upgrades comes to any of `wanted`.
    fn kinship(&self, wanted: &[Move]) -> Option<Kinship> {
        let pairs = self.upgrades.iter().flat_map(|own| wanted.iter().map(move |it| (own, it)));
        let kinships = pairs.filter(|(a, b)| a.package == b.package).map(|(a, b)| {
            if a.from == b.from && a.to == b.to {
                Kinship::SameVersions
            } else if a.from.is_compatible_with(&b.from) && a.to.is_compatible_with(&b.to) {
                Kinship::SameLines
            } else {
                Kinship::SamePackage
            }
        });
        kinships.min()
    }
}

/// Closest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
#[expect(clippy::enum_variant_names, reason = "each says what is the same")]
enum Kinship {
    SameVersions,
    SameLines,
    SamePackage,
}

/// A folder with one file for each example.
#[derive(Debug, Clone)]
pub struct Examples(PathBuf);

impl Examples {
    /// The store in `folder`, which is made when the first example is added.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    /// Keeps `example`. The same edits for the same upgrades are kept once.
    pub fn add(&self, example: &Example) -> Result<(), Error> {
        let name = Digest::of(&json(&(&example.upgrades, &example.edits))).to_hex();
        Ok(write_whole(&self.0.join(name).with_extension("json"), &json(example))?)
    }

    /// The examples for the same packages, those with the closest versions first.
    pub fn by_package(&self, upgrades: &[Move]) -> Result<Vec<Example>, Error> {
        let mut hits = self.read()?;
        hits.retain(|example| example.kinship(upgrades).is_some());
        hits.sort_by_cached_key(|example| example.kinship(upgrades));
        hits.truncate(MOST_HITS);
        Ok(hits)
    }

    /// Whether [`Self::by_likeness`] has anything to compare, and room to add it.
    pub fn can_compare(&self, upgrades: &[Move]) -> Result<bool, Error> {
        let (room, strangers) = self.strangers(upgrades)?;
        Ok(room > 0 && !strangers.is_empty())
    }

    /// For the room that [`Self::by_package`] leaves, other packages' examples that failed alike.
    pub fn by_likeness(
        &self,
        upgrades: &[Move],
        symptom: &Symptom,
        embedder: &dyn Embed,
    ) -> Result<Vec<Example>, Error> {
        let (room, strangers) = self.strangers(upgrades)?;
        let wanted = embedder.embed(&symptom.gist(upgrades))?;
        let mut hits = Vec::new();
        for example in strangers {
            let vector = self.vector(&example.symptom.gist(&example.upgrades), embedder)?;
            hits.push((wanted.iter().zip(vector).map(|(a, b)| a * b).sum::<f32>(), example));
        }
        hits.retain(|(likeness, _)| *likeness >= LEAST_LIKENESS);
        hits.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        Ok(hits.into_iter().take(room).map(|(_, example)| example).collect())
    }

    fn strangers(&self, upgrades: &[Move]) -> Result<(usize, Vec<Example>), Error> {
        let (kin, strangers): (Vec<_>, _) =
            self.read()?.into_iter().partition(|example| example.kinship(upgrades).is_some());
        Ok((MOST_HITS.saturating_sub(kin.len()), strangers))
    }

    /// Each example is embedded once by each model.
    fn vector(&self, text: &str, embedder: &dyn Embed) -> Result<Vec<f32>, Error> {
        let name = Digest::of(&json(&(embedder.digest(), text))).to_hex();
        let path = self.0.join("vectors").join(name);
        if let Some(vector) = parsed(&path) {
            return Ok(vector);
        }
        let vector = embedder.embed(text)?;
        write_whole(&path, &json(&vector))?;
        Ok(vector)
    }

    /// In order of name. A file that is damaged, or of another format, is passed over.
    fn read(&self) -> Result<Vec<Example>, Error> {
        let entries = match fs_err::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            other => other?,
        };
        let mut paths =
            entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, Error>>()?;
        paths.retain(|path| path.extension().is_some_and(|it| it == "json"));
        paths.sort();
        let examples = paths.iter().filter_map(|path| parsed::<Example>(path));
        Ok(examples.filter(|example| example.format == FORMAT).collect())
    }
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("nothing here is a map")
}

fn parsed<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs_err::read(path).ok()?).ok()
}
