//! An event in a form that can travel, and that all workers rank alike.

use pahub_base::Limit;
use pahub_engine::Fault;
use pahub_ir::Pos;
use pahub_search::Event;
use serde::{Deserialize, Serialize};

use crate::{Done, Trouble};

/// Of the findings in one level, the least counts. So the answer does not depend on who has which state.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Finding {
    kind: Kind,
    pub state: Vec<u64>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Kind {
    Deadlock,
    Settled,
    Failure,
    Branches,
    Fault { is_of_property: bool, message: String, file: u32, line: u32, column: u32 },
    LacksLabels,
}

impl Finding {
    /// A limit on time or memory is one worker's own, and ends the run at once.
    #[cold]
    pub fn new(event: Event, state: &[u64]) -> Done<Finding> {
        let of_fault = |is_of_property, fault: Fault| {
            let Pos { file, line, column } = fault.pos;
            Kind::Fault { is_of_property, message: fault.message, file, line, column }
        };
        let kind = match event {
            Event::Deadlock => Kind::Deadlock,
            Event::Settled => Kind::Settled,
            Event::Failure => Kind::Failure,
            Event::Branches => Kind::Branches,
            Event::ModelFault(fault) => of_fault(false, *fault),
            Event::PropertyFault(fault) => of_fault(true, *fault),
            Event::Limit(Limit::Labels) => Kind::LacksLabels,
            Event::Limit(limit) => return Err(Trouble::Limit(limit, None)),
        };
        Ok(Finding { kind, state: state.to_vec() })
    }

    pub fn event(&self) -> Event {
        match self.kind.clone() {
            Kind::Deadlock => Event::Deadlock,
            Kind::Settled => Event::Settled,
            Kind::Failure => Event::Failure,
            Kind::Branches => Event::Branches,
            Kind::Fault { is_of_property, message, file, line, column } => {
                let fault = Fault::error(message, Pos { file, line, column });
                if is_of_property { Event::PropertyFault(fault) } else { Event::ModelFault(fault) }
            }
            Kind::LacksLabels => Event::Limit(Limit::Labels),
        }
    }
}
