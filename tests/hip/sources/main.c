/* Calls the functions that -DFIRST= and -DSECOND= name. */
void FIRST(void);
void SECOND(void);

int main(void)
{
	FIRST();
#ifdef SECOND
	SECOND();
#endif
	return 0;
}
