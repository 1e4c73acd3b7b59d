//! How two processes prove to each other that they know one secret, without sending it.
//!
//! Each sends a new challenge. Then the caller, and after it the one that was called, sends a message with its
//! HMAC-SHA-256 (RFC 2104). That covers both challenges, the sender's role and the port that was called, so it is of
//! no use on another connection or in the other direction. A caller without the secret learns only a challenge.

use std::io::{self, Read, Write};

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// It must stay as it is, and so must the whole exchange, so that any two versions can tell each other apart.
const MAGIC: [u8; 8] = *b"pahub\x01\r\n";
const CHALLENGE_BYTES: usize = 32;
const PROOF_BYTES: usize = 32;

#[derive(Clone)]
pub struct Secret(Hmac<Sha256>);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Caller,
    Called,
}

fn random() -> io::Result<[u8; CHALLENGE_BYTES]> {
    let mut bytes = [0; CHALLENGE_BYTES];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(bytes)
}

impl Secret {
    pub fn new(bytes: &[u8]) -> Secret {
        Secret(Hmac::new_from_slice(bytes).expect("HMAC takes a key of any length"))
    }

    /// The text of a new secret, on one line.
    pub fn random_text() -> io::Result<String> {
        Ok(random()?.iter().map(|byte| format!("{byte:02x}")).collect())
    }

    /// Sends a message and gives the other's, which is as long. It fails unless the other proves the secret.
    pub(crate) fn trade(
        &self,
        stream: &mut (impl Read + Write),
        role: Role,
        port: u16,
        message: &[u8],
    ) -> io::Result<Vec<u8>> {
        let own = [&MAGIC[..], &random()?].concat();
        let mut other = vec![0; own.len()];
        stream.write_all(&own)?;
        stream.read_exact(&mut other)?;
        if !other.starts_with(&MAGIC) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let challenges = if role == Role::Caller { [own, other] } else { [other, own] }.concat();
        let mac = |sender: Role, message: &[u8]| {
            let parts = [&challenges[..], &[sender as u8], &port.to_le_bytes(), message];
            parts.into_iter().fold(self.0.clone(), Mac::chain_update)
        };
        let mut received = vec![0; message.len() + PROOF_BYTES];
        for sender in [Role::Caller, Role::Called] {
            if sender == role {
                stream.write_all(&[message, &mac(sender, message).finalize().into_bytes()[..]].concat())?;
            } else {
                stream.read_exact(&mut received)?;
                let (theirs, proof) = received.split_at(message.len());
                mac(sender, theirs).verify_slice(proof).map_err(|_| io::ErrorKind::PermissionDenied)?;
            }
        }
        received.truncate(message.len());
        Ok(received)
    }
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    /// What the caller and the one called receive, each with its own secret and its idea of the port.
    fn traded(caller: (&str, u16), called: (&str, u16)) -> [Option<Vec<u8>>; 2] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let near = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let far = listener.accept().unwrap().0;
        let trade = |mut stream: TcpStream, (secret, port): (&str, u16), role, message: &[u8]| {
            Secret::new(secret.as_bytes()).trade(&mut stream, role, port, message).ok()
        };
        std::thread::scope(|scope| {
            let answered = scope.spawn(|| trade(far, called, Role::Called, b"pong"));
            [trade(near, caller, Role::Caller, b"ping"), answered.join().unwrap()]
        })
    }

    #[test]
    fn messages_pass_only_between_those_who_share_the_secret() {
        assert_eq!(traded(("one", 7), ("one", 7)), [Some(b"pong".to_vec()), Some(b"ping".to_vec())]);
        assert_eq!(traded(("one", 7), ("two", 7)), [None, None]);
        assert_eq!(traded(("one", 7), ("one", 8)), [None, None]);
    }

    #[test]
    fn a_proof_that_comes_back_to_its_sender_is_refused() {
        let mut mirror = std::collections::VecDeque::new();
        let error = Secret::new(b"one").trade(&mut mirror, Role::Caller, 7, b"ping").unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::PermissionDenied);
    }
}
