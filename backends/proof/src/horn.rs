//! Property-directed reachability, by z3's Spacer (Komuravelli, Gurfinkel and Chaki, 2014). The system becomes Horn clauses
//! about one unknown predicate. Its solution is only a candidate, and is checked like any other.

use pahub_base::Budget;

use crate::setback::Done;
use crate::solver::External;
use crate::solver::smtlib::{self, Reader, list, plain_name, word};
use crate::system::System;
use crate::term::Term;

/// "For all values: if the predicate holds and so does a condition, then a conclusion does."
fn clause(system: &System, lemmas: &str, condition: Term, arguments: Option<&[Term]>) -> String {
    let terms = &system.terms;
    let state: Vec<Term> = system.variables.iter().map(|variable| variable.term).collect();
    let all = terms.variables(state.iter().chain(arguments.unwrap_or_default()).copied().chain([condition]));
    let applied = |arguments: &[Term]| {
        let texts: Vec<String> = arguments.iter().map(|&own| smtlib::text(terms, own, &plain_name)).collect();
        format!("(Inv {})", texts.join(" "))
    };
    let bound: String = all.iter().map(|&own| format!("({} Int)", plain_name(own))).collect();
    let ranges: String =
        all.iter().filter_map(|&own| smtlib::range(&plain_name(own), terms.range(own))).collect();
    let condition = smtlib::text(terms, condition, &plain_name);
    let conclusion = arguments.map_or("false".to_owned(), applied);
    format!(
        "(assert (forall ({bound}) (=> (and {} {ranges} {lemmas} {condition}) {conclusion})))\n",
        applied(&state)
    )
}

/// Candidates that, with the known lemmas, should rule out the hazards. There are none if the solver finds none in its time.
pub fn candidates(
    system: &mut System,
    known: &[Term],
    hazards: &[Term],
    solver: &mut External,
    budget: &Budget,
) -> Done<Vec<Term>> {
    if system.variables.is_empty() || !solver.program.reads_horn_clauses() {
        return Ok(Vec::new());
    }
    let lemmas = system.terms.all(known);
    let lemmas = smtlib::text(&system.terms, lemmas, &plain_name);
    let first: Vec<String> = system.initial().into_iter().map(smtlib::number).collect();
    let mut text = format!(
        "(declare-fun Inv ({}) Bool)\n(assert (Inv {}))\n",
        "Int ".repeat(first.len()),
        first.join(" ")
    );
    for summand in &system.summands {
        let new: Vec<Term> =
            system.variables.iter().map(|own| summand.update_of(own.term).unwrap_or(own.term)).collect();
        text += &clause(system, &lemmas, summand.guard, Some(&new));
    }
    text.extend(hazards.iter().map(|&hazard| clause(system, &lemmas, hazard, None)));
    let found = solver.solve_horn_clauses(&text, budget, |context, parameters, body| {
        let names =
            parameters.iter().map(|&own| Some(word(context, *list(context, own)?.first()?)?.to_owned()));
        let names = names.zip(&system.variables).map(|(name, variable)| Some((name?, variable.term)));
        let mut reader = Reader { context, names: names.collect::<Option<_>>()?, terms: &mut system.terms };
        let holds = reader.number(body)?;
        Some(system.terms.truth(holds))
    })?;
    Ok(found.map_or(Vec::new(), |invariant| system.terms.conjuncts(invariant).to_vec()))
}
