/* Forks before its first use of CUDA. The child launches a kernel, and then the parent does. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int RUN(void);

int main(void)
{
	pid_t child = fork();
	int status = 0;

	if (child)
		waitpid(child, &status, 0);
	printf("%s=%d\n", child ? "parent" : "child", RUN());
	return status != 0;
}
