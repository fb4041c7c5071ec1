//! The table of layers.

/// Where a crate stands, as its manifest declares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layer {
    /// A row of the product.
    Row(Row),
    /// Names the contract alone.
    Consumer,
    /// Hands a plugin to a consumer.
    Harness,
    /// Tests and developer tools, which may name anything.
    Tool,
}

/// The product's rows, lowest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Row {
    Vocabulary,
    Contract,
    Model,
    State,
    Storage,
    Integrity,
    Workflow,
    Services,
    Remediation,
    Npm,
    TaskClasses,
    Hosts,
}

const NAMES: [(&str, Layer); 15] = [
    ("hosts", Layer::Row(Row::Hosts)),
    ("task classes", Layer::Row(Row::TaskClasses)),
    ("npm", Layer::Row(Row::Npm)),
    ("remediation", Layer::Row(Row::Remediation)),
    ("services", Layer::Row(Row::Services)),
    ("workflow", Layer::Row(Row::Workflow)),
    ("integrity", Layer::Row(Row::Integrity)),
    ("storage", Layer::Row(Row::Storage)),
    ("state", Layer::Row(Row::State)),
    ("model", Layer::Row(Row::Model)),
    ("contract", Layer::Row(Row::Contract)),
    ("vocabulary", Layer::Row(Row::Vocabulary)),
    ("consumer", Layer::Consumer),
    ("harness", Layer::Harness),
    ("tool", Layer::Tool),
];

impl Layer {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.replace('-', " ");
        NAMES.into_iter().find(|(name, _)| *name == text).map(|(_, layer)| layer)
    }

    pub(crate) fn name(self) -> &'static str {
        NAMES.into_iter().find(|(_, layer)| *layer == self).map_or("", |(name, _)| name)
    }

    pub(crate) fn all_names() -> String {
        NAMES.map(|(name, _)| name).join(", ")
    }
}

impl Row {
    /// Whether `from` may depend on `to` when both are in this row.
    pub(crate) fn orders(self, from: &str, to: &str) -> bool {
        // The crates that the rest of the row builds on, each on those after it.
        let foundations: &[&str] = match self {
            Self::Hosts => &["lockmend"],
            Self::Npm => &["npm-planner", "npm-graph", "npm-source"],
            Self::Services => &["worktree", "net"],
            Self::Storage => &["checkpoints"],
            _ => &[],
        };
        let depth = |name| foundations.iter().position(|foundation| *foundation == name);
        depth(from) < depth(to)
    }

    /// Whether the crate `name` of this row must do no I/O.
    pub(crate) fn is_pure(self, name: &str) -> bool {
        match self {
            Self::Vocabulary | Self::Contract | Self::Model | Self::State => true,
            Self::Npm => matches!(name, "npm-planner" | "npm-graph" | "npm-source"),
            _ => false,
        }
    }
}
