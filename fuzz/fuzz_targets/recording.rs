#![cfg_attr(fuzzing, no_main)]

rsa_fuzz::target!(recording);
