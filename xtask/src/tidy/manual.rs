//! The manual's links resolve, its pages are listed, and the tests that it names exist.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use proc_macro2::{TokenStream, TokenTree};

use super::markdown::{Link, Page};
use crate::violation::Violations;

const README: &str = "README.md";
const PAGES_THAT_NAME_TESTS: [&str; 2] = ["docs/contributing.md", "docs/guarantees.md"];

pub(super) fn check(root: &Path, pages: &[&Path], found: &mut Violations) -> Result<()> {
    for required in PAGES_THAT_NAME_TESTS.into_iter().chain([README]).map(|page| root.join(page)) {
        if !required.exists() {
            found.add(&required, 1, "this page is missing", "write it");
        }
    }
    let mut listed = BTreeSet::new();
    for &file in pages {
        let page = Page::parse(&fs_err::read_to_string(file)?);
        for link in page.links.iter().filter(|link| !link.target.contains(':')) {
            match follow(root, file, link)? {
                Some(target) if link.is_in_table && file == root.join(README) => {
                    listed.insert(target);
                }
                Some(_) => {}
                None => {
                    let problem = format!("the link `{}` leads nowhere", link.target);
                    found.add(
                        file,
                        link.line,
                        problem,
                        "point it at a file and heading of this repository",
                    );
                }
            }
        }
        check_named_tests(root, file, &page, found);
    }
    for page in pages.iter().filter(|page| page.starts_with(root.join("docs"))) {
        if !listed.contains(&fs_err::canonicalize(page)?) {
            found.add(
                page,
                1,
                "this page is not in the README's table",
                "add a row that links to it",
            );
        }
    }
    Ok(())
}

/// The file that `link` leads to, if that is in the repository and has the heading.
fn follow(root: &Path, page: &Path, link: &Link) -> Result<Option<PathBuf>> {
    let (path, anchor) = link.target.split_once('#').unwrap_or((&link.target, ""));
    let target = match path.strip_prefix('/') {
        Some(from_root) => root.join(from_root),
        None if path.is_empty() => page.to_owned(),
        None => page.with_file_name(path),
    };
    let root = fs_err::canonicalize(root)?;
    let Some(target) = fs_err::canonicalize(target).ok().filter(|real| real.starts_with(root))
    else {
        return Ok(None);
    };
    let needs_heading = !anchor.is_empty() && target.extension().is_some_and(|it| it == "md");
    let resolves =
        !needs_heading || Page::parse(&fs_err::read_to_string(&target)?).anchors.contains(anchor);
    Ok(resolves.then_some(target))
}

fn check_named_tests(root: &Path, file: &Path, page: &Page, found: &mut Violations) {
    if !PAGES_THAT_NAME_TESTS.iter().any(|name| file == root.join(name)) {
        return;
    }
    for (line, span) in &page.spans {
        let Some((stem, test)) = span.split_once(".rs::") else { continue };
        let name = test.rsplit("::").next().unwrap_or(test);
        let code = fs_err::read_to_string(root.join(format!("{stem}.rs"))).unwrap_or_default();
        if !syn::parse_file(&code).is_ok_and(|source| has_test(&source.items, name)) {
            let remedy = "name a test that runs, as `path/from/the/root.rs::test_name`";
            found.add(file, *line, format!("there is no test `{span}`"), remedy);
        }
    }
}

/// Whether `items` hold the test `name`, or hand that name to a macro that declares tests.
fn has_test(items: &[syn::Item], name: &str) -> bool {
    items.iter().any(|item| match item {
        syn::Item::Fn(function) => {
            let is_marked = |mark: &str| {
                let mut marks = function.attrs.iter().filter_map(|it| it.path().segments.last());
                marks.any(|last| last.ident == mark)
            };
            function.sig.ident == name && is_marked("test") && !is_marked("ignore")
        }
        syn::Item::Mod(module) => {
            module.content.as_ref().is_some_and(|(_, items)| has_test(items, name))
        }
        syn::Item::Macro(call) => holds(call.mac.tokens.clone(), name),
        _ => false,
    })
}

fn holds(tokens: TokenStream, name: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == name,
        TokenTree::Group(group) => holds(group.stream(), name),
        _ => false,
    })
}
