//! Cranelift, set up for this processor.

use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

use super::body::{Body, signature};
use super::runtime::Memory;
use crate::Program;
use crate::code::Unit;

pub struct Generator(Memory);

impl Generator {
    pub fn new() -> Option<Generator> {
        let mut flags = settings::builder();
        for (name, value) in [
            ("opt_level", "speed"),
            ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
            ("preserve_frame_pointers", "true"),
        ] {
            flags.set(name, value).expect("Cranelift has this setting");
        }
        let processor = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        Some(Generator(Memory(Some(JITModule::new(JITBuilder::with_isa(
            processor,
            default_libcall_names(),
        ))))))
    }

    /// The address of a function that takes an evaluator and the base of a frame, and gives a word.
    pub fn compile(&mut self, program: &Program, unit: &Unit) -> Option<*const u8> {
        let module = self.0.0.as_mut()?;
        let mut context = module.make_context();
        let mut scratch = FunctionBuilderContext::new();
        context.func.signature = signature(module.isa().default_call_conv(), 2);
        let function = module.declare_anonymous_function(&context.func.signature).ok()?;
        let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
        Body::generate(&mut builder, program, unit);
        builder.seal_all_blocks();
        builder.finalize(module.target_config());
        let defined = module.define_function(function, &mut context);
        debug_assert!(defined.is_ok(), "{defined:?}");
        defined.ok()?;
        module.finalize_definitions().ok()?;
        Some(module.get_finalized_function(function))
    }
}
