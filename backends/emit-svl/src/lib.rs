//! The IR to an SVL script that reduces a model part by part, and the LNT module of those parts.
//!
//! The script states the split and the hiding. The order and the interfaces depend on sizes, which a translation
//! does not know, so they are left to `smart reduction`.
//!
//! Internal to pahub: any release may change this interface.

mod communications;
mod labels;
mod names;
mod network;
mod parts;

use pahub_compose::split::separable;
use pahub_emit_lnt::{Options, Refusal, as_rendezvous};
use pahub_ir::{GateRole, Model};
use pahub_lnt::ast::Module;
use pahub_source::Ident;
use pahub_svl::ast::{Behaviour, Statement, StatementKind};

pub struct Emitted {
    pub script: Vec<Statement>,
    pub module: Module,
    /// Why parts stay together.
    pub notes: Vec<String>,
}

impl Emitted {
    pub fn module_file(&self) -> String {
        file_of(&self.module)
    }

    /// The script, after shell lines that write the module. Its last line is the `seal` with the `cksum` of the
    /// others, so a file of that name is replaced only if pahub wrote it and nobody has edited it.
    pub fn self_contained(self, seal: &str) -> Vec<Statement> {
        let file = self.module_file();
        let start = [
            format!(r#" SEAL() {{ echo "{seal} ($(cksum))"; }}"#),
            format!(r#" if [ -e {file} ] && [ "$(tail -n 1 {file})" != "$(sed '$d' {file} | SEAL)" ]; then"#),
            format!(
                r#"   echo "error: {file} would be overwritten, and it is not as pahub wrote it" >&2; exit 2"#
            ),
            " fi".to_owned(),
            format!(" cat > {file} <<'END'"),
        ];
        let text = pahub_lnt::print(&self.module);
        let end = ["END".to_owned(), format!(r#" LAST=$(SEAL < {file}); echo "$LAST" >> {file}"#)];
        let lines = start.into_iter().chain(text.lines().map(|line| format!(" {line}"))).chain(end);
        lines.map(|line| StatementKind::Shell(line).into()).chain(self.script).collect()
    }
}

fn file_of(module: &Module) -> String {
    format!("{}.lnt", module.name.text)
}

/// The script writes `NAME.bcg`, reduced by a relation of SVL, and the module is `NAME_parts`.
pub fn emit(model: &Model, name: &str, relation: &str, bits: u32) -> Result<Emitted, Refusal> {
    let options = Options { module: Some(format!("{name}_parts")), bits };
    let (strategy, parts::Written { module, map, whole, visible }, notes) = match in_parts(model, &options) {
        Ok((written, notes)) => (Some("smart"), written, notes),
        Err(reason) => {
            let (module, map) = pahub_emit_lnt::translation(model, &options)?;
            let (whole, visible) =
                (Behaviour::Named(Ident::generated(file_of(&module))), parts::root_gates(&module));
            (
                None,
                parts::Written { module, map, whole, visible },
                vec![format!("the model is not split: {reason}")],
            )
        }
    };
    let whole = Box::new(labels::respelled(model, &map, &visible, whole));
    let result = Ident::generated(format!("{}.bcg", name.replace('"', "\\\"").replace('$', "\\$")));
    let script = vec![
        StatementKind::Assign(
            result,
            Behaviour::Reduction(strategy, Some(Ident::generated(relation)), whole),
        )
        .into(),
    ];
    Ok(Emitted { script, module, notes })
}

fn in_parts(model: &Model, options: &Options) -> Result<(parts::Written, Vec<String>), String> {
    let has_channels = model.gates.iter().any(|gate| matches!(gate.role, GateRole::Channel { .. }));
    let mut plain = match has_channels {
        true => as_rendezvous(&names::made_at_the_top(model)?)
            .ok_or("its names are not all known before it runs")?,
        false => model.clone(),
    };
    if has_channels {
        plain.gates.iter_mut().for_each(|gate| gate.role = GateRole::Plain);
        (plain.public_names, plain.families, plain.outside) = Default::default();
    }
    let mut split = separable(&plain)?;
    communications::as_rendezvous(&mut split)?;
    let notes = std::mem::take(&mut split.notes);
    Ok((parts::write(split, options)?, notes))
}
