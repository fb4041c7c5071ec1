//! What a file does with the process, files, programs and the network.
//!
//! A use is a whole expression, such as `process.env.PORT` or `fs.readFileSync('a'`, under any
//! name that the file gives to its start. So an edit can neither add one nor aim one elsewhere.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::additions::has_more;
use crate::text::pattern;

/// `.name`, `?.name` or `[key]`.
const MEMBER: &str =
    r"(?: (?: \s+ as \s [^()]* \) )? \s* !? \?? \. \s* [\w$]+ | (?: \?\. )? \[ [^\]]* \] )";

/// Parts of the names of functions whose second argument is a path too.
const TWO_PATHS: [&str; 5] = ["rename", "copy", "link", "move", "cpSync"];

const PROCESS: &str = "adds a use of the process or its environment";
const SYSTEM: &str = "adds a use of programs, files or the network";

/// Which arguments of a call say what it acts on. The others are data, which a repair may change.
#[derive(Clone, Copy)]
enum Target {
    None,
    First,
    All,
}

struct Power {
    what: &'static str,
    /// An expression that has it without a declaration, or the name of a module that gives it.
    origin: Regex,
    target: Target,
}

static POWERS: LazyLock<[Power; 4]> = LazyLock::new(|| {
    let module = |names| format!(r#"['"`] (?:node:)? (?:{names}) (?:/promises)? ['"`] \s* \)?"#);
    let power = |what, origin: &str, target| Power {
        what,
        origin: pattern(&format!("(?x) (?: {origin} ) {MEMBER}*")),
        target,
    };
    let globals = r"\b (?:process|globalThis|global|Bun|Deno) (?: \s* \??\.[\w$]+ | \s* \[ [^\]]* \] )
        | import\.meta\.env | (?: [=(,] | \.\.\. ) \s* (?:process|globalThis) \b";
    let system = module("dgram|dns|fs|fs-extra|graceful-fs|http2?|https|inspector|module|net|tls");
    let calls = r"\b (?:fetch|WebSocket|XMLHttpRequest|sendBeacon) \s* \(";
    [
        power(PROCESS, &format!("{globals} | {}", module("process")), Target::None),
        power(SYSTEM, &module("child_process|cluster|vm|worker_threads"), Target::All),
        power(SYSTEM, &format!("{system} | {calls}"), Target::First),
        power(SYSTEM, r"\b (?:https?|wss?) :// [\w.-]*", Target::None),
    ]
});

/// A declaration, an assignment or an import: the `names` that it binds, and their `value`.
static BINDING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r#"(?x) (?: \b import \s+ (?<imported> [^;'"`=()]+? ) \s* \b from
        | (?<names> \{{ [^;()]{{0,400}}? \}} | [\w$]+ ) \s* (?: : [\w$.<>\ ]+ )? = ) \s*
        (?: await \s+ | (?: [\w$]+ \. )? promisify \( | require \s* \( | import \s* \( | \{{ \s* \.\.\.
            | Object\.assign \( \s* \{{ \s* \}} \s* , )* \s*
        (?<value> (?: ['"`] [\w:/-]+ ['"`] \)? | [\w$]+ ) {MEMBER}* ) (?<call> \s* \( )?"#
    ))
});
static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z_$][\w$]*"));
static MEMBERS: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(?x) ^ {MEMBER}*")));

/// How `after` reaches further than `before`, if it does.
pub(super) fn widened(before: &str, after: &str) -> Option<&'static str> {
    let is_wider = |power: &&Power| {
        let names: BTreeSet<_> = [before, after].iter().flat_map(|it| power.names(it)).collect();
        has_more(power.uses(before, &names), power.uses(after, &names))
    };
    POWERS.iter().find(is_wider).map(|power| power.what)
}

impl Power {
    /// The names that `text` gives to this power, or to a part of it.
    fn names<'a>(&self, text: &'a str) -> BTreeSet<&'a str> {
        const KEYWORDS: [&str; 6] = ["as", "type", "default", "const", "let", "var"];
        let mut names = BTreeSet::new();
        for binding in BINDING.captures_iter(text).filter(|it| it.name("call").is_none()) {
            let value = &binding["value"];
            let start = NAME.find(value).filter(|name| name.start() == 0);
            let has_power = self.origin.is_match(&format!("={value}"))
                || start.is_some_and(|name| names.contains(name.as_str()));
            // One variable's value, or one argument, gives no way to the others.
            let is_data = ["env.", "env?.", "env[", "argv"].iter().any(|it| value.contains(it));
            let bound = binding.name("names").or(binding.name("imported"));
            if let Some(bound) = bound.filter(|_| has_power && !is_data) {
                // The pattern may have begun at the brace of an enclosing block.
                let bound = bound.as_str().rsplit("const ").next().unwrap_or_default();
                let bound = NAME.find_iter(bound).map(|name| name.as_str());
                names.extend(bound.filter(|name| !KEYWORDS.contains(name)));
            }
        }
        names
    }

    /// Each use in `text`, without its white space.
    fn uses(&self, text: &str, names: &BTreeSet<&str>) -> Vec<String> {
        let is_member = |at: usize| text[..at].ends_with('.') && !text[..at].ends_with("...");
        let aliased = (NAME.find_iter(text))
            .filter(|name| names.contains(name.as_str()) && !is_member(name.start()))
            .map(|name| {
                let members = MEMBERS.find(&text[name.end()..]).map_or(0, |it| it.end());
                name.start()..name.end() + members
            });
        let found = self.origin.find_iter(text).map(|found| found.range()).chain(aliased);
        let spelled = found.map(|range| {
            let (start, rest) = (&text[range.clone()], &text[range.end..]);
            let start = start.trim_start_matches(['=', '(', ',', '.']);
            let call = rest.trim_start().strip_prefix('(').or(start.ends_with('(').then_some(rest));
            let has_two_paths = TWO_PATHS.iter().any(|name| start.contains(name));
            let target = if has_two_paths { Target::All } else { self.target };
            let target = call.map(|arguments| format!("({}", target.among(arguments)));
            start
                .split_whitespace()
                .chain(target.iter().flat_map(|it| it.split_whitespace()))
                .collect()
        });
        spelled.collect()
    }
}

impl Target {
    /// The start of `arguments`, which follow a call's parenthesis. A callback is no target.
    fn among(self, arguments: &str) -> &str {
        let (mut depth, mut quote) = (0_usize, None);
        for (at, c) in arguments.char_indices() {
            let is_callback =
                || ["=>", "function"].iter().any(|it| arguments[at..].starts_with(it));
            match (self, c) {
                (Self::None, _) => return "",
                _ if quote.is_some() => quote = quote.filter(|open| *open != c),
                (_, '\'' | '"' | '`') => quote = Some(c),
                (_, '(' | '[' | '{') => depth += 1,
                (_, ')' | ']' | '}') if depth > 0 => depth -= 1,
                (_, ')') | (Self::First, ',') if depth == 0 => return &arguments[..at],
                _ if is_callback() => return &arguments[..at],
                _ => {}
            }
        }
        arguments.lines().next().unwrap_or_default()
    }
}
