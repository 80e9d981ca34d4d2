//! Arguments, from `zeroshot-ee`.

use event_corpus::Detection;
use zeroshot_ee::roles::{RoleFinder, Trigger};

use crate::{Detector, Error, Result};

impl Detector {
    /// Gives each of `found`, which are in the English `text`, its arguments under its type's `roles`.
    pub fn add_arguments(
        &self,
        finder: &RoleFinder,
        text: &str,
        found: &mut [Detection],
    ) -> Result<()> {
        let trigger = |it: &Detection| {
            let spec = self.types().find(|spec| spec.name == it.kind);
            Trigger { span: it.span, roles: spec.map_or(&[], |spec| &spec.roles) }
        };
        let arguments = finder.arguments(text, &found.iter().map(trigger).collect::<Vec<_>>());
        let arguments = arguments.map_err(|error| Error::Arguments(Box::new(error)))?;
        found.iter_mut().zip(arguments).for_each(|(it, arguments)| it.arguments = arguments);
        Ok(())
    }
}
