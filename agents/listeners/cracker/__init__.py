"""An interceptor that has studied a speaker. `dwenv.training.cracker` fits it."""
