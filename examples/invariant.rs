//! Finds a violated invariant in an infinite system that is written in Rust, and gets the system's own states back.
//!
//!     cargo run --example invariant

use pahub::{Model, Options, Question, System};

/// An account that may be paid into for ever. A withdrawal checks the balance in one step, and pays out in a later one.
struct Bank;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Account {
    balance: i64,
    /// The withdrawals that have passed the check.
    approved: u32,
}

impl System for Bank {
    type State = Account;

    fn initial(&self) -> Account {
        Account { balance: 0, approved: 0 }
    }

    fn successors(&self, &Account { balance, approved }: &Account) -> Vec<(Option<String>, Account)> {
        let mut steps = vec![(Some("DEPOSIT".to_owned()), Account { balance: balance + 1, approved })];
        if balance > 0 {
            steps.push((None, Account { balance, approved: approved + 1 }));
        }
        if approved > 0 {
            steps.push((Some("PAY".to_owned()), Account { balance: balance - 1, approved: approved - 1 }));
        }
        steps
    }

    fn violated_invariant(&self, account: &Account) -> Option<String> {
        (account.balance < 0).then(|| "the balance is never negative".to_owned())
    }
}

fn main() -> Result<(), pahub::Error> {
    let answer = pahub::ask(&Model::of_system(Bank), Question::Safety, &Options::default())?;
    let evidence = answer.evidence.expect("two withdrawals can pass the check together");
    let accounts = evidence.own_states::<Account>().expect("these are the states of a bank");
    for step in &evidence.steps {
        println!("{:8} {:?}", step.label, accounts[step.target as usize]);
    }
    assert_eq!(accounts.last(), Some(&&Account { balance: -1, approved: 0 }));
    Ok(())
}
