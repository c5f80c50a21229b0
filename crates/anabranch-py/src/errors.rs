//! The exceptions of `python/anabranch/_errors.py`. Raise one with `InputError::new_err(text)`.

use pyo3::import_exception;

import_exception!(anabranch._errors, ArgumentError);
import_exception!(anabranch._errors, ConvergenceError);
import_exception!(anabranch._errors, EmitError);
import_exception!(anabranch._errors, Error);
import_exception!(anabranch._errors, InputError);
import_exception!(anabranch._errors, InternalError);
import_exception!(anabranch._errors, UnknownNameError);
import_exception!(anabranch._errors, VerifyError);
