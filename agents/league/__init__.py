"""The speaker that `dwenv train league` trains against crackers. It plays without torch."""
