"""Runs modules and engines that were written for Salt. It needs only the standard library."""
