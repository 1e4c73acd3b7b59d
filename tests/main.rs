//! End-to-end tests: the commands, and the engine against its naive twin.

mod cadp;
mod commands;
mod common;
mod compositional;
mod crosscheck;
mod distributed;
mod engine;
mod exceptions;
mod formats;
mod generators;
mod limits;
mod machine_code;
mod mcrl2;
mod outputs;
mod petri;
mod pi;
mod promela;
mod promela_peer;
mod properties;
mod random_models;
mod reduction;
mod regress;
mod scripts;
mod tools;
mod translations;
mod unearned;
