//! Finds and reads imported modules.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pahub_source::{Diagnostic, FileId, Ident, Sources};

use crate::ast::Module;
use crate::parser::{Precedence, parse_module};

/// The modules that a file imports, directly or not, each once. They lie beside it, with one of `extensions`.
pub fn load_imports(
    sources: &mut Sources,
    importer: FileId,
    imports: &[Ident],
    extensions: &[&str],
    precedence: Precedence,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Vec<Module>> {
    let entries = std::fs::read_dir(sources.folder(importer)).into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    files.sort();
    let own = PathBuf::from(sources.name(importer));
    let mut seen: HashSet<String> =
        with_extensions(std::slice::from_ref(&own), extensions).map(|own| stem(own).to_lowercase()).collect();
    let mut waiting: Vec<Ident> = imports.iter().rev().cloned().collect();
    let mut modules = Vec::new();
    let mut complete = true;
    while let Some(name) = waiting.pop() {
        if !seen.insert(name.text.to_lowercase()) {
            continue;
        }
        let file = open(sources, &files, &name, extensions).map_err(|error| diagnostics.push(error));
        match file.ok().and_then(|file| parse_module(sources, file, precedence, diagnostics)) {
            Some(module) => {
                waiting.extend(module.imports.iter().rev().cloned());
                modules.push(module);
            }
            None => complete = false,
        }
    }
    seen.insert(stem(&own).to_lowercase());
    for file in with_extensions(&files, &["tnt", "fnt", "t", "f"]) {
        if seen.contains(&stem(file).to_lowercase()) {
            let warning = Diagnostic::doubt(format!("the C code in {} is ignored", file.display()));
            diagnostics.push(warning.with_note("under CADP it may change the meaning of the model"));
        }
    }
    complete.then_some(modules)
}

fn stem(path: &Path) -> &str {
    path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

fn with_extensions<'a>(files: &'a [PathBuf], extensions: &'a [&str]) -> impl Iterator<Item = &'a PathBuf> {
    extensions.iter().flat_map(move |wanted| {
        files.iter().filter(move |file| file.extension().is_some_and(|has| has.eq_ignore_ascii_case(wanted)))
    })
}

fn open(
    sources: &mut Sources,
    files: &[PathBuf],
    name: &Ident,
    extensions: &[&str],
) -> Result<FileId, Diagnostic> {
    let candidates = || with_extensions(files, extensions);
    let exact = candidates().find(|file| stem(file) == name.text);
    let path = exact.or_else(|| candidates().find(|file| stem(file).eq_ignore_ascii_case(&name.text)));
    let path = path.ok_or_else(|| {
        Diagnostic::error(format!("cannot find module `{}`", name.text))
            .at(name.span, format!("no file {}.{} lies beside the model", name.text, extensions[0]))
            .suggesting(&name.text, candidates().map(|file| stem(file)))
    })?;
    sources.load(path).map_err(|error| {
        Diagnostic::error(format!("cannot read {}: {error}", path.display())).at(name.span, "imported here")
    })
}
