"""What all views are made of: style, scales, safe text, panels and words."""
