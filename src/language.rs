//! The languages of files, by name and by extension.

use std::path::Path;

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Language {
    Pic,
    Mwb,
    Lnt,
    Lotos,
    Mcrl2,
    #[value(alias = "pml")]
    Promela,
    /// PNML, or a file of CPN Tools
    #[value(alias = "pnml", alias = "cpn")]
    Petri,
    /// A network of LTS files
    Exp,
    #[value(alias = "pir")]
    Ir,
    /// An .aut or .plts file
    #[value(alias = "aut", alias = "plts")]
    Lts,
}

const EXTENSIONS: &[(Language, &[&str])] = &[
    (Language::Pic, &["pic"]),
    (Language::Mwb, &["mwb", "ag"]),
    (Language::Lnt, &["lnt"]),
    (Language::Lotos, &["lotos", "lot"]),
    (Language::Mcrl2, &["mcrl2"]),
    (Language::Promela, &["pml", "pm", "prm", "prom", "promela", "spin"]),
    (Language::Petri, &["pnml", "xml", "cpn"]),
    (Language::Exp, &["exp"]),
    (Language::Ir, &["pir"]),
    (Language::Lts, &["aut", "plts", "bcg"]),
];

impl Language {
    pub fn of_path(path: &Path) -> Option<Language> {
        let extension = path.extension()?.to_str()?.to_ascii_lowercase();
        EXTENSIONS
            .iter()
            .find(|(_, extensions)| extensions.contains(&&*extension))
            .map(|&(language, _)| language)
    }
}
