"""The first screen: the findings, the advice, the table of rows and its actions."""
