"""An interceptor that has studied a speaker: which keyword each clue points to, and then which slot."""
