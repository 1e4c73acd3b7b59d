function transitions(now: State): list(Transition) = match (now) {
  | (State.state(globals: Globals, places: list(Place))) =>
    let runs: list(Run) = completed(runs_from(0, places, globals, places)) in of_rank(runs, top_rank(runs))
}

function runs_from(own: Count, later: list(Place), globals: Globals, places: list(Place)): list(Run) = match (later) {
  | (nil) => []: list(Run)
  | (cons(place: Place, rest: list(Place))) =>
    concat(taken(steps(place, own, globals, places), own, globals, places), runs_from((own + 1), rest, globals, places))
}

function taken(options: list(Step), own: Count, globals: Globals, places: list(Place)): list(Run) = match (options) {
  | (nil) => []: list(Run)
  | (cons(Step.step(actions: list(Action), rank: Rank, goes_on: bool, next: Place, after: Globals, started: list(Place)), rest: list(Step))) =>
    cons(Run.run(actions, rank, goes_on, own, after, concat(update(places, own, next), started)), taken(rest, own, globals, places))
  | (cons(Step.send(message: Message, sender: Step), rest: list(Step))) =>
    concat(handshakes(message, sender, own, 0, places, globals, places), taken(rest, own, globals, places))
}

function can_take(options: list(Step), own: Count, globals: Globals, places: list(Place)): bool = match (options) {
  | (nil) => false
  | (cons(Step.step(_, _, _, _, _, _), _)) => true
  | (cons(Step.send(message: Message, sender: Step), rest: list(Step))) =>
    ((handshakes(message, sender, own, 0, places, globals, places) != []: list(Run)) || can_take(rest, own, globals, places))
}

function preferred(options: list(Step), own: Count, globals: Globals, places: list(Place)): list(Step) =
  if can_take(options, own, globals, places) then options else []: list(Step)

function handshakes(message: Message, sender: Step, own: Count, other: Count, later: list(Place), globals: Globals, places: list(Place)): list(Run) =
  match (later) {
  | (nil) => []: list(Run)
  | (cons(place: Place, rest: list(Place))) => concat(
      if (other == own) then []: list(Run) else answered(receipts(place, message, globals), sender, own, other, places),
      handshakes(message, sender, own, (other + 1), rest, globals, places))
  }

function answered(answers: list(Step), sender: Step, own: Count, other: Count, places: list(Place)): list(Run) =
  match (answers, sender) {
  | (nil, _) => []: list(Run)
  | (cons(Step.step(_, added: Rank, takes_over: bool, received: Place, _, _), rest: list(Step)),
     Step.step(_, rank: Rank, goes_on: bool, sent: Place, after: Globals, started: list(Place))) =>
    cons(
      Run.run([]: list(Action), (rank + added), (goes_on || takes_over), if takes_over then other else own, after,
        concat(update(update(places, own, sent), other, received), started)),
      answered(rest, sender, own, other, places))
  }

# An atomic run goes on for as long as its leader can.
function completed(runs: list(Run)): list(Run) = match (runs) {
  | (nil) => []: list(Run)
  | (cons(Run.run(_, _, false, _, _, _), rest: list(Run))) => cons(head(runs), completed(rest))
  | (cons(Run.run(actions: list(Action), rank: Rank, true, own: Count, globals: Globals, places: list(Place)), rest: list(Run))) =>
    concat(
      longest(continued(taken(steps(index(places, own), own, globals, places), own, globals, places), actions, rank), head(runs)),
      completed(rest))
}

function longest(longer: list(Run), blocked: Run): list(Run) =
  match (longer) { | (nil) => [blocked]: list(Run) | (cons(_, _)) => completed(longer) }

function continued(runs: list(Run), earlier: list(Action), least: Rank): list(Run) = match (runs) {
  | (nil) => []: list(Run)
  | (cons(Run.run(actions: list(Action), rank: Rank, goes_on: bool, own: Count, globals: Globals, places: list(Place)), rest: list(Run))) =>
    concat(
      if ((rank >= least) && (rank >= 0)) then [Run.run(concat(earlier, actions), least, goes_on, own, globals, places)]: list(Run)
      else []: list(Run),
      continued(rest, earlier, least))
}

function top_rank(runs: list(Run)): Rank = match (runs) {
  | (nil) => -2147483648: Rank
  | (cons(Run.run(_, rank: Rank, _, _, _, _), rest: list(Run))) => max(rank, top_rank(rest))
}

function of_rank(runs: list(Run), top: Rank): list(Transition) = match (runs) {
  | (nil) => []: list(Transition)
  | (cons(Run.run(actions: list(Action), rank: Rank, _, _, globals: Globals, places: list(Place)), rest: list(Run))) =>
    concat(
      if (rank == top) then [labelled(label_of(actions), State.state(globals, alive(places)))]: list(Transition)
      else []: list(Transition),
      of_rank(rest, top))
}

function labelled(label: Action, target: State): Transition = Transition.transition(label, target, convert(label): Count)

function of_kind(options: list(Transition), kind: Count, position: Count): list(Count) = match (options) {
  | (nil) => []: list(Count)
  | (cons(Transition.transition(_, _, own: Count), rest: list(Transition))) =>
    concat(if (own == kind) then [position]: list(Count) else []: list(Count), of_kind(rest, kind, (position + 1)))
}

function alive(places: list(Place)): list(Place) = match (places) {
  | (nil) => []: list(Place)
  | (cons(place: Place, rest: list(Place))) => concat(if is[0](place) then []: list(Place) else [place]: list(Place), alive(rest))
}
