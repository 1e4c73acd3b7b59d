# `own` is the position of a process among the `places`. A step that `goes_on` is part of an atomic run.
data Step =
    step(actions: list(Action), rank: Rank, goes_on: bool, next: Place, globals: Globals, started: list(Place))
  | send(message: Message, sender: Step)
data Run = run(so_far: list(Action), first_rank: Rank, is_atomic: bool, leader: Count, reached: Globals, running: list(Place))
data State = state(variables: Globals, places: list(Place))
data Transition = transition(label: Action, target: State, kind: Count)
