//! Words the facts about each item, in terms that do not depend on where anything is defined.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::rustdoc::{Crates, Definition, Item, list, tagged};
use super::{Facts, STABLE, TRAITS};

/// Starts the fact that lists all of a type's fields or variants, so that one more loses it.
pub(super) const EXHAUSTIVE: &str = "exhaustive";
/// Starts the one kind of fact that breaks users by appearing.
pub(super) const REQUIRED: &str = "requires ";
/// Traits that stable Rust cannot name.
const UNSTABLE: [&str; 4] = ["Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin"];

/// The facts about what the stable crates export, what is pinned, and all that those mention.
pub(super) fn reachable(crates: &Crates, pinned: &Facts) -> Facts {
    let is_stable =
        |path: &str| STABLE.iter().any(|it| path.starts_with(&(it.replace('-', "_") + "::")));
    let mut paths = crates.public_paths();
    // An item goes by its first path, so one that has moved keeps its pinned name.
    for paths in paths.values_mut() {
        paths.sort_by_key(|it| (!pinned.contains_key(it), !is_stable(it), it.clone()));
    }
    let mut writer = Writer { crates, paths: &paths, mentioned: Vec::new(), this: String::new() };

    // An impl may be in any crate. It belongs to the first item of the workspace in its header.
    let mut impls = BTreeMap::<_, Vec<_>>::new();
    for item in crates.items() {
        if let ("impl", it) = item.inner()
            && it["blanket_impl"].is_null()
            && it["is_negative"] == false
        {
            writer.join(item, [&it["for"], &it["trait"]], "");
            if let Some(owner) = writer.mentioned.drain(..).next() {
                impls.entry(owner).or_default().push(item);
            }
        }
    }

    let roots = paths.iter().filter(|(_, it)| is_stable(&it[0]) || pinned.contains_key(&it[0]));
    writer.mentioned = roots.map(|(definition, _)| definition.clone()).collect();
    let (mut all, mut seen) = (Facts::new(), BTreeSet::new());
    while let Some(definition) = writer.mentioned.pop() {
        if !seen.insert(definition.clone()) {
            continue;
        }
        let name = writer.name(&definition);
        let facts = all.entry(name.clone()).or_default();
        facts.extend(
            paths.get(&definition).into_iter().flatten().skip(1).map(|it| format!("also {it}")),
        );
        writer.this.clone_from(&name);
        match crates.get(&definition) {
            Some(item) => facts.extend(writer.item(item)),
            None => facts.extend([format!("use {}", foreign_name(&definition))]),
        }
        for &item in impls.get(&definition).into_iter().flatten() {
            facts.extend(writer.implementation(item, &name));
        }
    }
    all
}

/// Other libraries move items between their private modules, so most of the path is left out.
fn foreign_name(definition: &Definition) -> String {
    let path = &definition.0;
    match &path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["core" | "alloc" | "std", module, .., name @ ("Error" | "Result" | "Write")]
            if *module != "result" =>
        {
            format!("{module}::{name}")
        }
        ["core" | "alloc" | "std", .., name] => (*name).to_owned(),
        [krate, .., name] => format!("{krate}::{name}"),
        _ => path.concat(),
    }
}

struct Writer<'a> {
    crates: &'a Crates,
    paths: &'a BTreeMap<Definition, Vec<String>>,
    /// The workspace's items that were named.
    mentioned: Vec<Definition>,
    /// What `Self` stands for.
    this: String,
}

impl Writer<'_> {
    fn name(&self, definition: &Definition) -> String {
        self.paths.get(definition).map_or_else(|| foreign_name(definition), |it| it[0].clone())
    }

    fn item(&mut self, item: Item<'_>) -> Vec<String> {
        let (kind, it) = item.inner();
        let children = |key: &str| list(&it[key]).iter().map(move |id| item.at(id));
        if kind == "trait" {
            "Self".clone_into(&mut self.this);
        }
        let mut facts = vec![self.signature(item, "")];
        if kind == "struct" {
            facts.extend(self.fields(item, ""));
        }
        if kind == "enum" && is_exhaustive(item) {
            let names: BTreeSet<_> = children("variants").map(Item::name).collect();
            facts.push(format!("{EXHAUSTIVE} {}", Vec::from_iter(names).join(" | ")));
        }
        for variant in children("variants") {
            facts.extend(self.fields(variant, &format!("::{}", variant.name())));
        }
        for member in children("items") {
            facts.push(self.signature(member, member.name()));
            let (kind, it) = member.inner();
            let default = &it[if kind == "assoc_const" { "value" } else { "type" }];
            if it["has_body"] != true && default.is_null() {
                facts.push(format!("{REQUIRED}{}", member.name()));
            }
        }
        facts.extend((it["is_dyn_compatible"] == true).then(|| "dyn compatible".to_owned()));
        facts
    }

    /// One fact for all the fields of an exhaustive struct or variant, or else one for each.
    fn fields(&mut self, item: Item<'_>, variant: &str) -> Vec<String> {
        let (_, shape) = tagged(&item.inner().1["kind"]);
        let ids = list(shape.get("fields").unwrap_or(shape));
        let public = ids.iter().filter(|id| !id.is_null()).map(|id| item.at(id));
        let mut fields: Vec<_> =
            public.map(|it| format!("{}: {}", it.name(), self.text(it, it.inner().1))).collect();
        if !is_exhaustive(item) || shape["has_stripped_fields"] == true || fields.len() < ids.len()
        {
            let fields = fields.iter().map(|field| format!("{variant}.{field}"));
            return fields.chain((!variant.is_empty()).then(|| variant.to_owned())).collect();
        }
        fields.sort();
        let name = if variant.is_empty() { EXHAUSTIVE } else { variant };
        vec![if shape.is_null() {
            name.to_owned()
        } else {
            format!("{name} {{ {} }}", fields.join(", "))
        }]
    }

    fn implementation(&mut self, item: Item<'_>, owner: &str) -> Vec<String> {
        let it = item.inner().1;
        let [generics, implemented, this] =
            ["generics", "trait", "for"].map(|key| self.text(item, &it[key]));
        if UNSTABLE.contains(&&*implemented) {
            return Vec::new();
        }
        let is_plain = generics.is_empty() && this == owner;
        let header = format!("impl{generics} {implemented} for {this}");
        self.this = this;
        let mut facts = Vec::new();
        for member in list(&it["items"]).iter().map(|id| item.at(id)) {
            let (kind, inner) = member.inner();
            if implemented.is_empty() || kind == "assoc_type" {
                let signature = self.signature(member, member.name());
                let is_method = is_plain && implemented.is_empty();
                facts.push(if is_method { signature } else { format!("{header}: {signature}") });
                facts.extend(
                    (inner["header"]["is_const"] == true)
                        .then(|| format!("const fn {}", member.name())),
                );
            }
        }
        if !implemented.is_empty() {
            facts.push(if is_plain && !implemented.contains(" + ") {
                format!("{TRAITS}{implemented}")
            } else {
                header
            });
        }
        facts
    }

    fn signature(&mut self, item: Item<'_>, name: &str) -> String {
        let (kind, it) = item.inner();
        let flags = ["async", "unsafe"]
            .into_iter()
            .filter(|flag| [&it["header"], it].iter().any(|it| it[format!("is_{flag}")] == true));
        let words: Vec<_> =
            flags.chain([if kind == "function" { "fn" } else { kind }, name]).collect();
        let [generics, call, value] =
            ["generics", "sig", "type"].map(|key| self.text(item, &it[key]));
        let bounds = self.join(item, list(&it["bounds"]), " + ");
        let (bounds, value) = (around(": ", &bounds, ""), around(" = ", &value, ""));
        format!("{}{generics}{call}{bounds}{value}", words.join(" ").trim_end())
    }

    fn join<'v>(
        &mut self,
        item: Item<'_>,
        values: impl IntoIterator<Item = &'v Value>,
        by: &str,
    ) -> String {
        let texts = values.into_iter().map(|value| self.text(item, value));
        texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(by)
    }

    /// A type, bound or signature, much as Rust spells it. Rare forms list their parts.
    fn text(&mut self, item: Item<'_>, value: &Value) -> String {
        let fields = match value {
            Value::Null | Value::Bool(false) => return String::new(),
            Value::String(text) => {
                return if text == "Self" { self.this.clone() } else { text.clone() };
            }
            Value::Array(values) => return self.join(item, values, ", "),
            Value::Object(fields) => fields,
            _ => return value.to_string(),
        };
        if let Some(id) = fields.get("id") {
            let definition = self.crates.resolve(item.krate, id);
            let is_ours = self.crates.get(&definition).is_some();
            let name = if is_ours { self.name(&definition) } else { foreign_name(&definition) };
            self.mentioned.extend(is_ours.then_some(definition));
            return name + &self.text(item, &value["args"]);
        }
        if let Some(inputs) = fields.get("inputs") {
            // A parameter's name matters only if it is `self`.
            let inputs: Vec<_> = list(inputs)
                .iter()
                .map(|it| match list(it) {
                    [name, it] if name == "self" => format!("self: {}", self.text(item, it)),
                    [_, it] => self.text(item, it),
                    _ => self.text(item, it),
                })
                .collect();
            return format!(
                "({}){}",
                inputs.join(", "),
                around(" -> ", &self.text(item, &value["output"]), "")
            );
        }
        if let Some(params) = fields.get("params") {
            // `impl Trait` is already written where it stands.
            let named = list(params).iter().filter(|it| it["kind"]["type"]["is_synthetic"] != true);
            return around(
                "<",
                &self.join(item, named.chain([&value["where_predicates"]]), ", "),
                ">",
            );
        }
        match tagged(value) {
            ("angle_bracketed", it) => {
                around("<", &self.join(item, [&it["args"], &it["constraints"]], ", "), ">")
            }
            ("borrowed_ref", it) => {
                let unique = if it["is_mutable"] == true { "mut " } else { "" };
                format!(
                    "&{}{unique}{}",
                    around("", tagged(&it["lifetime"]).0, " "),
                    self.text(item, &it["type"])
                )
            }
            ("tuple", it) => format!("({})", self.text(item, it)),
            ("slice" | "array", it) => format!("[{}]", self.text(item, it)),
            ("impl_trait", it) => format!("impl {}", self.join(item, list(it), " + ")),
            ("dyn_trait", it) => format!(
                "dyn {}",
                self.join(item, list(&it["traits"]).iter().chain([&it["lifetime"]]), " + ")
            ),
            ("trait_bound", it) => format!(
                "{}{}",
                if it["modifier"] == "maybe" { "?" } else { "" },
                self.text(item, &it["trait"])
            ),
            _ => {
                // What is named comes first, whatever order the build gives JSON's keys.
                let mut parts: Vec<_> = fields.iter().collect();
                parts.sort_by_key(|(key, _)| {
                    (!["name", "type", "lifetime"].contains(&key.as_str()), *key)
                });
                self.join(item, parts.into_iter().map(|(_, part)| part), ": ")
            }
        }
    }
}

fn is_exhaustive(item: Item<'_>) -> bool {
    !list(&item.json["attrs"]).iter().any(|it| it == "non_exhaustive")
}

fn around(before: &str, text: &str, after: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{before}{text}{after}") }
}
