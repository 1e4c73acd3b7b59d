//! A model as a function from a state to its transitions, with one process that takes them.
//!
//! This is for a system whose summands would be too many, or could not be written. Each place of a process is a constructor, `steps` and `receipts` list what it can do, and
//! `schedule.pir` puts those together by the IR's rules.

mod globals;
mod steps;

use pahub_ir::text::Defined;
use pahub_ir::{Action, Arm, Expr, GateId, Model, Op, Pattern, Pos, Process, Type};

use crate::actions::{Actions, SEVERAL};
use crate::expressions::{Helper, add_constructor, element_of, fields, head, list, natural};
use crate::library::load;
use crate::system::System;
use crate::{Refusal, construct};
use globals::Globals;

/// What the one process keeps from step to step.
#[derive(Clone, Copy, PartialEq)]
pub enum Memory {
    State,
    /// The transitions of the state, for a target that would otherwise compute them again in each summand.
    Transitions,
}

/// A flat model that is strongly bisimilar to the source. A label with several actions is their list, in order.
pub fn scheduler(output: crate::Output, memory: Memory) -> Result<Model, Refusal> {
    let source = output.source;
    let (system, mut model) = System::of(output)?;
    let actions = Actions::new(&mut model);
    let globals = Globals::new(&mut model, &source.shared);
    let places = model.new_data_type("Place", Vec::new());
    let messages = model.new_data_type("Message", Vec::new());
    add_constructor(&mut model, places, "finished", Vec::new());
    add_constructor(&mut model, messages, "no_message", Vec::new());
    let types = [
        ("Action", Type::Data(actions.data)),
        ("Globals", globals.initial.ty.clone()),
        ("Place", Type::Data(places)),
        ("Message", Type::Data(messages)),
        ("Count", Type::int("", Some(0), Some(u16::MAX.into()))),
        ("Rank", Type::int("", Some(i32::MIN.into()), Some(i32::MAX.into()))),
    ];
    let mut defined = Defined {
        types: types.map(|(name, ty)| (name.to_owned(), ty)).into_iter().collect(),
        ..Defined::default()
    };
    load(&mut model, include_str!("types.pir"), &mut defined);
    let ty = |name: &str| defined.types[name].clone();
    let many = |name: &str| Type::List(ty(name).into());
    let parameters = [
        ("place", &ty("Place")),
        ("own", &ty("Count")),
        ("globals", &ty("Globals")),
        ("places", &many("Place")),
    ];
    let stepping = Helper::new(&mut model, "steps", parameters, &many("Step")).0.id;
    let parameters = [("place", &ty("Place")), ("message", &ty("Message")), ("globals", &ty("Globals"))];
    let receiving = Helper::new(&mut model, "receipts", parameters, &many("Step")).0.id;
    let (labelling, [shown]) =
        Helper::new(&mut model, "label_of", [("shown", &many("Action"))], &ty("Action"));
    defined.functions.extend([
        ("steps".into(), stepping),
        ("receipts".into(), receiving),
        ("label_of".into(), labelling.id),
    ]);
    load(&mut model, include_str!("schedule.pir"), &mut defined);

    let network = steps::Network { system: &system, globals, defined };
    let (mut actions, initial) = network.define(&mut model, actions)?;
    let gates: Vec<Option<GateId>> =
        actions.gates.drain(..).map(Some).chain([None, Some(model.new_gate(SEVERAL))]).collect();
    let action = element_of(&shown);
    let silent = add_constructor(&mut model, actions.data, "silent", Vec::new());
    let several = add_constructor(&mut model, actions.data, SEVERAL, vec![("all".into(), shown.ty.clone())]);
    let more = |rest| Pattern::Cons(Pattern::Any.into(), Box::new(rest));
    let arms = [
        (Pattern::Nil, construct(silent, Vec::new(), &action)),
        (more(Pattern::Nil), head(&shown)),
        (more(more(Pattern::Any)), construct(several, vec![shown.clone()], &action)),
    ];
    let arms = arms.map(|(pattern, body)| Arm::new(vec![pattern], body));
    labelling.define(&mut model, Expr::matching(vec![shown], arms.into(), action));
    add_main(&mut model, &network.defined, &gates, initial, memory);
    Ok(model)
}

/// `gates` has one for each constructor of a label.
fn add_main(model: &mut Model, defined: &Defined, gates: &[Option<GateId>], initial: Expr, memory: Memory) {
    let listed = |model: &Model, state| model.call(defined.functions["transitions"], vec![state]);
    let kept = |model: &Model, state| if memory == Memory::State { state } else { listed(model, state) };
    let all = model.new_variable("options", list(Vec::new(), &defined.types["Transition"]).ty);
    let parameter = if memory == Memory::State { model.new_variable("now", initial.ty.clone()) } else { all };
    let main = model.new_process("System", vec![parameter], Process::Stop);
    let choice = model.new_variable("choice", natural());
    let taken = model.new_variable("chosen", defined.types["Transition"].clone());
    let [label, target, kind] =
        <[Expr; 3]>::try_from(fields(model, &model.read(taken), 0)).expect("a transition has three fields");
    let picked = Expr::op(Op::Index, [model.read(all), model.read(choice)], model[taken].ty.clone());
    let chosen = |test, body: Process| {
        Process::Choose(
            vec![choice],
            test,
            Process::Let(vec![(taken, picked.clone())], body.into()).into(),
            Pos::default(),
        )
    };
    let steps = gates.iter().enumerate().map(|(position, gate)| {
        let actions = gate.map(|gate| Action { gate, offers: fields(model, &label, position) });
        let next = Process::Call(main, Vec::new(), vec![kept(model, target.clone())]);
        (
            Expr::int(position, natural()),
            Process::act(actions.into_iter().collect(), Pos::default()).then(Vec::new(), next),
        )
    });
    model[main].body = match memory {
        Memory::State => {
            let steps =
                steps.map(|(own, step)| Process::guarded(Expr::test(Op::Eq, [kind.clone(), own]), step));
            let exists =
                Expr::test(Op::Lt, [model.read(choice), Expr::op(Op::Size, [model.read(all)], natural())]);
            Process::Let(
                vec![(all, listed(model, model.read(parameter)))],
                chosen(exists, Process::Choice(steps.collect())).into(),
            )
        }
        // The search for a position then handles a few numbers, and not all the successors.
        Memory::Transitions => Process::Choice(
            steps
                .map(|(own, step)| {
                    let positions = model.call(
                        defined.functions["of_kind"],
                        vec![model.read(all), own, Expr::int(0, natural())],
                    );
                    chosen(Expr::test(Op::Member, [model.read(choice), positions]), step)
                })
                .collect(),
        ),
    };
    model.init = Process::Call(main, Vec::new(), vec![kept(model, initial)]);
}
