"""The native build. It never imports torch, so it works inside pip's isolated environment."""
