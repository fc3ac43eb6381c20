"""The RUN desk as web pages, for one person on this machine."""
