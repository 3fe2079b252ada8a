"""Whether backends agree, and if not, where and why."""
