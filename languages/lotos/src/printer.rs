//! Prints a specification with its libraries in place, and every nested operator in parentheses.

use pahub_source::layout::{Doc, INDENT, block, bracketed, commas, concat, join, lines, render, text};
use pahub_source::{Ident, deeper};

use crate::ast::{
    self, Attributes, Condition, Declaration, ExitValue, Offer, Prefix, Process, Synchronised, Term,
    TypeDefinition,
};

type Behaviour = ast::Behaviour<Ident, Term>;

pub fn print(specification: &Process) -> String {
    render(&process(specification, ["specification ", " behaviour", "endspec"]))
}

fn name(ident: &Ident) -> Doc {
    text(&ident.text)
}

fn list<T>(open: &str, items: &[T], item: impl Fn(&T) -> Doc, close: &str) -> Doc {
    if items.is_empty() { Doc::nil() } else { bracketed(open, items.iter().map(item), close) }
}

fn declaration(declaration: &Declaration<Ident>) -> Doc {
    text(format!("{} : {}", declaration.variable.text, declaration.sort.text))
}

fn section(keyword: &str, parts: impl Iterator<Item = Doc>) -> Doc {
    let parts: Vec<Doc> = parts.map(|part| Doc::hardline().append(part)).collect();
    if parts.is_empty() {
        Doc::nil()
    } else {
        concat([Doc::hardline(), text(keyword), concat(parts).nest(INDENT)])
    }
}

fn process(definition: &Process, [open, middle, close]: [&str; 3]) -> Doc {
    let exits = definition
        .exits
        .as_ref()
        .map_or(text("noexit"), |sorts| text("exit").append(list(" (", sorts, name, ")")));
    let gates = list(" [", &definition.gates, name, "]");
    let parameters = list(" (", &definition.parameters, declaration, ")");
    let header =
        concat([text(open), name(&definition.name), gates, parameters, text(" : "), exits, text(middle)]);
    let inner =
        definition.processes.iter().map(|inner| deeper(|| process(inner, ["process ", " :=", "endproc"])));
    let local = section("where", definition.types.iter().map(type_definition).chain(inner));
    block(header, behaviour(&definition.body).append(local), text(close))
}

fn attributes(attributes: &Attributes) -> Doc {
    let flags = [("constructor", attributes.constructor), ("external", attributes.external)];
    let words = flags.iter().filter(|(_, set)| *set).map(|(word, _)| word.to_string());
    concat(
        words
            .chain(attributes.primitive.iter().map(|op| format!("primitive {op}")))
            .map(|word| text(format!(" (*! {word} *)"))),
    )
}

fn type_definition(definition: &TypeDefinition) -> Doc {
    let mut parts =
        vec![text(format!("type {} is", definition.name.text)), list(" ", &definition.imports, name, "")];
    if let Some(morphism) = &definition.morphism {
        let pair = |(new, old): &(Ident, Ident)| text(format!("{} for {}", new.text, old.text));
        parts.push(if morphism.actuals.is_empty() {
            text(" renamedby")
        } else {
            list(" actualizedby ", &morphism.actuals, name, " using")
        });
        parts.extend([
            section("sortnames", morphism.sorts.iter().map(pair)),
            section("opnnames", morphism.operations.iter().map(pair)),
        ]);
    }
    for (formal, prefix) in [(true, "formal"), (false, "")] {
        let sorts: Vec<_> = definition.sorts.iter().filter(|(_, marks)| marks.formal == formal).collect();
        parts.push(list(
            &format!(" {prefix}sorts "),
            &sorts,
            |(sort, marks)| name(sort).append(attributes(marks)),
            "",
        ));
        let operations =
            definition.operations.iter().filter(|each| each.attributes.formal == formal).map(|each| {
                let spelling =
                    if each.infix { text(format!("_{}_", each.name.text)) } else { name(&each.name) };
                concat([
                    spelling,
                    attributes(&each.attributes),
                    text(" :"),
                    list(" ", &each.arguments, name, ""),
                    text(" -> "),
                    name(&each.result),
                ])
            });
        parts.push(section(&format!("{prefix}opns"), operations));
    }
    let equations = definition.equations.iter().map(|each| {
        let scope = concat([
            text("ofsort "),
            name(&each.sort),
            list(" forall ", &each.variables, declaration, ""),
            text(" "),
        ]);
        concat([
            scope,
            list("", &each.premises, condition, " => "),
            term(&each.left),
            text(" = "),
            term(&each.right),
            text(";"),
        ])
    });
    parts.push(section("eqns", equations));
    lines([concat(parts), text("endtype")])
}

fn term(value: &Term) -> Doc {
    let bare = deeper(|| match &value.arguments[..] {
        [left, right] if value.infix => {
            concat([text("( "), term(left), text(format!(" {} ", value.name.text)), term(right), text(" )")])
        }
        arguments => name(&value.name).append(list(" ( ", arguments, term, " )")),
    });
    bare.append(value.of.as_ref().map_or(Doc::nil(), |sort| text(" of ").append(name(sort))))
}

fn condition(Condition(left, right): &Condition<Term>) -> Doc {
    join([left].into_iter().chain(right).map(term), text(" = "))
}

fn operator(synchronised: &Synchronised<Ident>) -> Doc {
    match synchronised {
        Synchronised::All => text("|| "),
        Synchronised::On(gates) if gates.is_empty() => text("||| "),
        Synchronised::On(gates) => list("|[", gates, name, "]| "),
    }
}

fn prefix(prefix: &Prefix<Ident, Term>) -> Doc {
    match prefix {
        Prefix::Guard(guard) => bracketed("[ ", [condition(guard)], " ] ->"),
        Prefix::Action { gate, offers, predicate, .. } => {
            let offers = offers.iter().map(|offer| match offer {
                Offer::Send(value) => text(" !").append(term(value)),
                Offer::Receive(variable) => text(" ?").append(declaration(variable)),
            });
            concat([
                gate.as_ref().map_or(text("i"), name),
                concat(offers),
                list(" [ ", predicate.as_slice(), condition, " ]"),
                text(";"),
            ])
        }
    }
}

fn operand(node: &Behaviour) -> Doc {
    if node.children().is_empty() { behaviour(node) } else { bracketed("(", [behaviour(node)], ")") }
}

fn behaviour(node: &Behaviour) -> Doc {
    let infix = |mark: Doc| join(node.children().into_iter().map(operand), Doc::line().append(mark)).group();
    let scope = |header: Doc, body: &Behaviour| concat([header, Doc::line(), operand(body)]).group();
    deeper(|| match node {
        Behaviour::Stop => text("stop"),
        Behaviour::Exit(values, _) => {
            let value = |value: &ExitValue<Ident, Term>| match value {
                ExitValue::Value(value) => term(value),
                ExitValue::Any(sort) => text("any ").append(name(sort)),
            };
            text("exit").append(list(" ( ", values, value, " )"))
        }
        Behaviour::Prefixed(prefixes, last) => scope(join(prefixes.iter().map(prefix), Doc::line()), last),
        Behaviour::Choice(_) => infix(text("[] ")),
        Behaviour::Parallel(synchronised, _) => infix(operator(synchronised)),
        Behaviour::Disable(..) => infix(text("[> ")),
        Behaviour::Enable { atomic, accepted, .. } => {
            infix(text(if *atomic { ">> (*! atomic *) " } else { ">> " }).append(list(
                "accept ",
                accepted,
                declaration,
                " in ",
            )))
        }
        Behaviour::Hide(gates, body) => scope(list("hide ", gates, name, " in"), body),
        Behaviour::Let(bindings, body) => scope(
            list(
                "let ",
                bindings,
                |(variable, value)| concat([declaration(variable), text(" = "), term(value)]),
                " in",
            ),
            body,
        ),
        Behaviour::Choose(variables, body, _) => scope(list("choice ", variables, declaration, " []"), body),
        Behaviour::OverGates(formal, actuals, synchronised, body) => {
            let (keyword, mark) =
                synchronised.as_ref().map_or(("choice ", text("[]")), |each| ("par ", operator(each)));
            scope(
                concat([
                    text(keyword),
                    name(formal),
                    text(" in ["),
                    commas(actuals.iter().map(name)),
                    text("] "),
                    mark,
                ]),
                body,
            )
        }
        Behaviour::Call(process, gates, arguments, _) => {
            concat([name(process), list(" [", gates, name, "]"), list(" ( ", arguments, term, " )")])
        }
    })
}
