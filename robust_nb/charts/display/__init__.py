"""How a chart reaches the screen: as a picture, or drawn by Vega in the browser."""
