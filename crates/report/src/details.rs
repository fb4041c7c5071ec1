//! What a change brings in besides its moves, in words.

use model::{Aspect, Details, IndirectMajor, Notice, Signal};

use crate::words;

const SHOWN: usize = 3;

/// `esbuild@0.25.0 gains an install script`.
pub(crate) fn notice(Notice { release, signal, .. }: &Notice) -> String {
    let kilobytes = |bytes: &u64| bytes.div_ceil(1000);
    match signal {
        Signal::InstallScript => format!("{release} gains an install script"),
        Signal::LostProvenance => format!("{release} lacks the provenance of earlier releases"),
        Signal::Publisher { from, to } => {
            format!("{release} has a new publisher, {to} after {from}")
        }
        Signal::Licence { from, to } => {
            format!("{release} changes its licence from {from} to {to}")
        }
        Signal::Deprecated { message } => format!("{release} is deprecated: {message}"),
        Signal::Size { from, to } => {
            format!("{release} grows in size from {} kB to {} kB", kilobytes(from), kilobytes(to))
        }
        _ => format!("{release} stands out"),
    }
}

/// `multer 1.4.4 to 2.0.2, through @nestjs/platform-express@10.4.20`.
pub(crate) fn indirect_major(
    IndirectMajor { release, from, parent, .. }: &IndirectMajor,
) -> String {
    format!("{} {from} to {}, through {parent}", release.name, release.version)
}

/// What every summary must say, as sentences.
pub(crate) fn warnings(details: &Details) -> Vec<String> {
    let majors = details.indirect_majors.iter().filter(|it| !it.dev).map(indirect_major);
    let mut notices: Vec<_> = details.notices.iter().collect();
    notices.sort_by_key(|it| !it.signal.is_risk());
    // Its message may be long, and the report has it.
    let brief = |it: &Notice| match it.signal {
        Signal::Deprecated { .. } => format!("{} is deprecated", it.release),
        _ => notice(it),
    };
    let majors =
        first_few(majors).map(|it| format!("Majors that a parent brings to production: {it}."));
    let notices =
        first_few(notices.into_iter().map(brief)).map(|it| format!("Of the new releases, {it}."));
    majors.into_iter().chain(notices).collect()
}

fn first_few(items: impl Iterator<Item = String>) -> Option<String> {
    let mut items: Vec<_> = items.collect();
    if items.len() > SHOWN {
        let more = format!("and {} more in the report", items.len() - SHOWN);
        items.splice(SHOWN.., [more]);
    }
    (!items.is_empty()).then(|| items.join("; "))
}

/// Names what the registry does not serve.
pub(crate) fn not_vetted(details: &Details) -> Option<String> {
    let aspects = words::list(details.not_vetted.iter().map(|aspect| match aspect {
        Aspect::Licence => "licence",
        Aspect::Size => "size",
        Aspect::Provenance => "provenance",
        _ => "publisher",
    }));
    (!aspects.is_empty()).then(|| {
        format!("For some new releases the registry does not serve these, so they are not checked: {aspects}.")
    })
}
