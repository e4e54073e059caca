#![cfg_attr(fuzzing, no_main)]

rsa_fuzz::target!(thread_dump);
