//! Gives the constants of a specification other values.

use pahub_source::{Cursor, Diagnostic, FileId, Ident, Sources, tokenize};

use crate::parser::{LEXICON, data};
use crate::syntax::{Data, DataKind, Declarations, Equation, EquationSection, Sort, Specification};

/// A constant is a map that is no function. If `value_of` has a text for one, an equation with that text takes the
/// place of its own equations.
pub fn set_constants(
    specification: &mut Specification,
    sources: &Sources,
    value_of: &mut dyn FnMut(&Ident) -> Option<FileId>,
) -> Result<(), Diagnostic> {
    let Declarations { maps, equations, .. } = &mut specification.declarations;
    for constant in maps.iter().filter(|map| !matches!(map.sort, Sort::Function(..))) {
        let Some(file) = value_of(&constant.name) else { continue };
        let right = Cursor::new(tokenize(file, &sources.text(file), &LEXICON)?, false).parse_all(data)?;
        let left = Data { kind: DataKind::Name(constant.name.text.clone()), span: constant.name.span };
        equations.iter_mut().for_each(|section| section.equations.retain(|equation| equation.left != left));
        let equation = Equation { condition: None, left, right };
        equations.push(EquationSection::new(Vec::new(), vec![equation]));
    }
    Ok(())
}
