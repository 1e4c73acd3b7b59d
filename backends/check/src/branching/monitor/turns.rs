//! A game in which both players choose. Each position in each state is then a state of the product.

use pahub_search::{Along, Current, Event, Move, Position};

use super::super::equations::{Player, win};
use super::{Game, NO_PRIORITY};

impl Game<'_> {
    /// Gives the options that are still open to the owner of a position. If one wins at once, it is the opponent who is
    /// left without any.
    pub(super) fn take_turn(
        &mut self,
        position: Position,
        current: &mut Current,
        moves: &mut Vec<Move>,
    ) -> Result<(), Event> {
        self.require_value(position)?;
        let plan = self.positions.plan(position.0).expect("the position has not failed");
        self.chooser = plan.owner;
        self.add_options(&plan, NO_PRIORITY, current, moves)?;
        self.require_values(moves)?;
        let mut open = 0;
        for index in 0..moves.len() {
            match self.winner_after(moves[index], current)? {
                None => {
                    moves.swap(open, index);
                    open += 1;
                }
                Some(winner) if winner == plan.owner => {
                    self.chooser = winner.opponent();
                    open = 0;
                    break;
                }
                Some(_) => {}
            }
        }
        moves.truncate(open);
        Ok(())
    }

    /// Who wins after a move, if that takes no further state to tell.
    #[inline]
    fn winner_after(&mut self, taken: Move, current: &mut Current) -> Result<Option<Player>, Event> {
        let constant =
            [Player::Verifier, Player::Refuter].into_iter().find(|&player| win(player) == taken.target.0);
        if constant.is_some() || taken.along != Along::None {
            return Ok(constant);
        }
        let plan = self.positions.plan(taken.target.0).expect("the position has not failed");
        if !self.positions.ends_at_once(&plan) {
            return Ok(None);
        }
        let mut options = Vec::new();
        self.add_options(&plan, NO_PRIORITY, current, &mut options)?;
        self.require_values(&options)?;
        let wins = options.iter().any(|option| option.target.0 == win(plan.owner));
        Ok(Some(if wins { plan.owner } else { plan.owner.opponent() }))
    }
}
